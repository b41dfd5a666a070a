#include "net/lookups.hpp"

#include <resolv.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <thread>

#include "net/dns.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::net {
namespace {

constexpr size_t kMostRunning = 256;
constexpr std::chrono::seconds kMemory{10};
constexpr std::chrono::seconds kMemoryOfFailure{1};

// getaddrinfo would load the name service's modules, which a static program cannot do safely. Each look-up has a
// thread, and so a resolver, of its own.
Addresses ask_name_servers(const std::string& name, bool may_search) {
  Addresses found;
  for (const int type : {kTypeA, kTypeAaaa}) {
    unsigned char response[4096];
    const int length = (may_search ? res_search : res_query)(name.c_str(), C_IN, type, response, sizeof response);
    if (length < 0) continue;
    const Addresses more =
        addresses_in({reinterpret_cast<char*>(response), std::min(static_cast<size_t>(length), sizeof response)});
    found.insert(found.end(), more.begin(), more.end());
  }
  return found;
}

Addresses look_up(const std::string& name, bool was_written) {
  Addresses found = find_in_hosts_file(read_small_file("/etc/hosts").value_or(""), name);
  if (found.empty()) found = ask_name_servers(name, was_written && name.find('.') == std::string::npos);
  std::stable_partition(found.begin(), found.end(), [](const IpAddress& address) { return address.is_v4(); });
  return found;
}

}  // namespace

Addresses find_in_hosts_file(std::string_view file, std::string_view canonical_name) {
  Addresses found;
  for (const std::string_view line : split(file, "\n")) {
    const auto words = split(line.substr(0, line.find('#')), " \t\r");
    const auto is_it = [&](std::string_view word) { return canonical_host_name(word) == canonical_name; };
    if (words.empty() || std::none_of(words.begin() + 1, words.end(), is_it)) continue;
    if (const auto address = IpAddress::parse(words[0])) found.push_back(*address);
  }
  return found;
}

Lookups::Lookups(Reactor& reactor)
    : reactor_(reactor), finished_(require(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "make an eventfd")) {
  reactor.on_readable(finished_.get(), [this](Task::Id /*self*/) { collect(); });
}

std::optional<Addresses> Lookups::find(const std::string& name, bool was_written, Task::Id waiter) {
  if (const auto address = IpAddress::parse(name)) return Addresses{*address};
  Entry& entry = entries_[{name, was_written}];
  if (entry.expiry && Clock::now() < *entry.expiry) return entry.result.get();
  if (entry.expiry || !entry.result.valid()) {
    if (running_ == kMostRunning) return Addresses();
    std::promise<Addresses> promise;
    const std::shared_future<Addresses> result = promise.get_future();
    std::thread([name, was_written, promise = std::move(promise), finished = finished_.get()]() mutable {
      promise.set_value(look_up(name, was_written));
      eventfd_write(finished, 1);
    }).detach();
    entry = {result};
    ++running_;
  }
  if (entry.waiters.empty() || entry.waiters.back() != waiter) entry.waiters.push_back(waiter);
  return std::nullopt;
}

void Lookups::collect() {
  eventfd_t ignored = 0;
  eventfd_read(finished_.get(), &ignored);
  for (auto& [key, entry] : entries_) {
    if (entry.expiry || !entry.result.valid() ||
        entry.result.wait_for(Clock::duration::zero()) != std::future_status::ready)
      continue;
    entry.expiry = Clock::now() + (entry.result.get().empty() ? kMemoryOfFailure : kMemory);
    --running_;
    for (const Task::Id waiter : std::exchange(entry.waiters, {})) reactor_.wake(waiter);
  }
}

}  // namespace sbx::net
