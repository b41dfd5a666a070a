#include "net/allowlist.hpp"

#include <algorithm>

namespace sbx::net {

using Kind = Destination::Kind;

std::string Destination::entry() const {
  const HostRule usual{HostRule::Kind::name, host};
  return usual.covers(host, port) ? usual.text() : HostRule{HostRule::Kind::name, host, port}.text();
}

std::optional<Kind> Allowlist::judge(const std::string& host, uint16_t port) const {
  if (const HostRule* const rule = plan_.traffic.entry_for(plan_.allow, host, port))
    return rule->kind == HostRule::Kind::localhost ? Kind::host_loopback
           : rule->is_wildcard()                   ? Kind::wildcard
                                                   : Kind::written;
  const bool is_loopback = HostRule{HostRule::Kind::address, host}.is_on_loopback();
  if (plan_.audits) return is_loopback ? Kind::host_loopback : Kind::written;
  const bool is_declined =
      std::ranges::any_of(declined_, [&](const HostRule& rule) { return rule.covers(host, port); });
  if (!plan_.asks || has_stopped_asking_ || is_loopback || is_declined ||
      plan_.traffic.denial_of(host, port) != nullptr)
    return std::nullopt;
  return Kind::undecided;
}

bool Allowlist::still_allows(const Destination& destination) const {
  if (destination.kind == Kind::undecided) return true;
  if (destination.kind == Kind::sandbox_loopback) return plan_.publish.contains(parse_port(destination.host));
  const auto now = judge(destination.host, destination.port);
  // What a name was allowed to reach may be more than a wildcard is.
  return now && now != Kind::undecided && (now != Kind::wildcard || destination.kind == Kind::wildcard);
}

Ports Allowlist::ports_for(const std::string& name) const {
  Ports ports;
  for (const HostRule& rule : plan_.allow) {
    for (const uint16_t port : rule.matches_name(name) ? rule.ports() : std::vector<uint16_t>()) {
      if (judge(name, port)) ports.insert(port);
    }
  }
  for (const uint16_t port : plan_.asks ? HostRule().ports() : std::vector<uint16_t>()) {
    if (judge(name, port)) ports.insert(port);
  }
  return ports;
}

bool Allowlist::names(const std::string& name) const {
  return std::ranges::count(plan_.allow, name, &HostRule::host) != 0;
}

void carry_out(const Order& order, RelayPlan& plan) {
  if (order.kind == Order::Kind::allow || order.kind == Order::Kind::revoke) {
    const HostRule rule = HostRule::parse(order.text);
    std::erase(plan.allow, rule);
    if (order.kind == Order::Kind::allow) plan.allow.push_back(rule);
  }
  if (order.kind == Order::Kind::publish) plan.publish.insert(parse_publication(order.text));
  if (order.kind == Order::Kind::unpublish) plan.publish.erase(parse_publication(order.text).first);
}

}  // namespace sbx::net
