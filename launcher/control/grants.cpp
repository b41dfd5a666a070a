#include "control/grants.hpp"

#include <algorithm>

#include "host/local.hpp"
#include "plan/network.hpp"
#include "plan/traffic_advice.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::control {
namespace {

using Order = net::Order::Kind;
using Verb = Request::Verb;

// The entries by which some of what `rule` names can be reached.
std::vector<std::string> entries_overlapping(const HostRule& rule, const RelayPlan& rules) {
  std::vector<std::string> found;
  for (const HostRule& other : rules.allow) {
    const auto meets = [&](uint16_t port) {
      return other.covers(rule.host, port) || (rule.covers(other.host, port) && other.covers(other.host, port));
    };
    if (std::ranges::any_of(rule.ports(), meets)) found.push_back(other.text());
  }
  return found;
}

void require_reachable(const HostRule& rule, const Policy& policy, const Plan& plan) {
  if (!plan.process().confinement.permits(Promise::inet))
    fail("the sandbox's promises lack inet, so it can reach no host");
  if (const HostRule* const denial = policy.network.traffic.denial_of(rule.host, rule.ports().back()))
    fail("network.deny has {}, which beats every rule that allows", denial->text());
  const auto& ports = policy.network.connect_ports;
  if (ports && std::ranges::none_of(rule.ports(), [&](uint16_t port) { return ports->contains(port); }))
    fail("the sandbox's port rules close port {}, and cannot be changed while it runs", rule.ports().back());
  if (rule.kind == HostRule::Kind::name && rule.host == canonical_host_name(this_machine().host_name()))
    fail("{} is this machine's name, which the sandbox takes for its own; allow localhost or an address", rule.host);
}

NetworkChange change_hosts(const Request& request, const Policy& policy, const Plan& plan, net::RelayService* relay) {
  const RelayPlan* const rules = relay != nullptr ? relay->rules() : nullptr;
  if (rules == nullptr || !rules->answers_names) {
    fail("this sandbox has no allowlist, as it has {}; start it with --allow-host or --ask",
         policy.network.mode == NetworkMode::host ? "the host's whole network" : "no network");
  }
  const HostRule rule = HostRule::parse(request.grant.subject);
  const bool is_listed = std::ranges::count(rules->allow, rule) != 0;
  if (request.verb == Verb::decline) relay->change(Order::decline, rule.text());
  if (request.verb == Verb::allow) {
    if (is_listed) return {false};
    require_reachable(rule, policy, plan);
    refuse_loops({rule}, rules->publish);
    relay->change(Order::allow, rule.text());
    return {true, way_around_rules(rule, rules->traffic).value_or("")};
  }
  if (request.verb != Verb::revoke) return {};
  if (is_listed) relay->change(Order::revoke, rule.text());
  const std::vector<std::string> others = entries_overlapping(rule, *rules);
  if (!is_listed) {
    fail("{} is not an entry of the allowlist; {}", rule.text(),
         !others.empty() ? "it is reached through " + some_of(others)
         : rules->allow.empty()
             ? "that is empty"
             : "that has " + some_of(NetworkRules{.allow = {rules->allow.begin(), rules->allow.end()}}.entries(), 20));
  }
  if (rules->audits) return {true, "this is an audit, which lets every host be reached"};
  if (others.empty()) return {};
  const bool is_opened = rules->traffic.opens(rule.host, rule.ports().back());
  return {true, text_of("the allowlist still has {}{}", some_of(others),
                        is_opened ? ", and the host's secrets and rules go on" : "")};
}

NetworkChange change_ports(const Request& request, const Policy& policy, net::RelayService* relay) {
  const RelayPlan* const rules = relay != nullptr ? relay->rules() : nullptr;
  if (rules == nullptr) {
    fail("{}", policy.network.mode == NetworkMode::host
                   ? "this sandbox has the host's network, so its ports are the host's already"
                   : "this sandbox has no network namespace, and so no ports to publish");
  }
  const auto [outer, inner] = parse_publication(request.grant.subject);
  const auto taken = rules->publish.find(outer);
  if (request.verb == Verb::revoke) {
    if (taken == rules->publish.end()) fail("port {} of the host is not published", outer);
    relay->change(Order::unpublish, request.grant.subject);
    return {};
  }
  if (taken != rules->publish.end() && taken->second == inner) return {false};
  if (taken != rules->publish.end()) fail("port {} leads to {} already; revoke that first", outer, taken->second);
  refuse_loops(rules->allow, {{outer, inner}});
  relay->change(Order::publish, request.grant.subject);
  return {};
}

}  // namespace

NetworkChange change_network(const Request& request, const Policy& policy, const Plan& plan, net::RelayService* relay) {
  return request.grant.kind == Grant::Kind::host ? change_hosts(request, policy, plan, relay)
                                                 : change_ports(request, policy, relay);
}

std::string how_to_keep(const Grant& grant, const Policy& policy) {
  const bool writes = grant.kind == Grant::Kind::writing;
  if (!policy.box.empty() && grant.is_path())
    return text_of("run: sbx-launch box add -s {} {}{}", policy.box, shell_word(grant.named), writes ? "" : " --ro");
  if (!policy.box.empty()) return text_of("run: sbx-launch box set {} {}", policy.box, grant.as_flags());
  // The first path rule would close all else.
  if (!grant.is_path() || policy.has_path_rules()) return "launch with: " + grant.as_flags();
  return writes ? "launch with: -d " + shell_word(grant.named)
                : "launch with path rules, and among them: " + grant.as_flags();
}

}  // namespace sbx::control
