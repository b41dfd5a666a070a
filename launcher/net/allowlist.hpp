// What the relay lets through. Its rules can change while it runs.
#pragma once

#include <set>

#include "net/event.hpp"
#include "plan/sandbox_plan.hpp"

namespace sbx::net {

struct Destination {
  enum class Kind : uint8_t {
    written,   // a name or an address that the policy lists
    wildcard,  // a name that matched one: it reaches only public addresses
    host_loopback,
    sandbox_loopback,  // a published port; `host` is its number on the host
    undecided,         // the user is being asked
  };

  Kind kind;
  std::string host;
  uint16_t port = 0;

  // The least entry that allows it, as a user would write it.
  std::string entry() const;
};

class Allowlist {
 public:
  explicit Allowlist(const RelayPlan& plan) : plan_(plan) {}

  // `host` is a name, or the address that was dialled. Nothing if it is refused.
  std::optional<Destination::Kind> judge(const std::string& host, uint16_t port) const;
  bool still_allows(const Destination& destination) const;
  // Those on which a name has to be listened for.
  Ports ports_for(const std::string& name) const;
  bool names(const std::string& name) const;

  void decline(const HostRule& rule) { declined_.insert(rule); }
  void stop_asking() { has_stopped_asking_ = true; }

 private:
  const RelayPlan& plan_;
  std::set<HostRule> declined_;
  bool has_stopped_asking_ = false;
};

// The supervisor and the relay each have a copy of the plan, and change it alike.
void carry_out(const Order& order, RelayPlan& plan);

}  // namespace sbx::net
