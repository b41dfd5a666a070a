// Name look-ups on the host, each in a thread of its own, so that a slow one stalls nothing else.
#pragma once

#include <future>
#include <map>
#include <string>
#include <vector>

#include "net/reactor.hpp"
#include "util/ip_address.hpp"

namespace sbx::net {

using Addresses = std::vector<IpAddress>;

Addresses find_in_hosts_file(std::string_view file, std::string_view canonical_name);

class Lookups {
 public:
  explicit Lookups(Reactor& reactor);

  // IPv4 first. If the answer is not there yet, `waiter` is woken when it is. Only a single label that the user wrote
  // is completed by the host's search domains.
  std::optional<Addresses> find(const std::string& name, bool was_written, Task::Id waiter);

 private:
  struct Entry {
    std::shared_future<Addresses> result;
    std::vector<Task::Id> waiters;
    std::optional<Clock::time_point> expiry;  // set once the result is in
  };

  void collect();

  Reactor& reactor_;
  Fd finished_;
  std::map<std::pair<std::string, bool>, Entry> entries_;
  size_t running_ = 0;
};

}  // namespace sbx::net
