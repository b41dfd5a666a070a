#include "plan/traffic_advice.hpp"

#include <algorithm>

#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

// A push takes a token, so a rule for a host without one is likely to be meant for another.
bool has_push_rule_without_secret(const TrafficRules& traffic) {
  return std::ranges::any_of(traffic.push, [&](const PushRule& rule) {
    return std::ranges::none_of(traffic.secrets, [&](const auto& entry) {
      return entry.second.is_for(rule.host.host, rule.host.ports().back());
    });
  });
}

void advise_on_secret(const std::string& name, const Secret& secret, const TrafficRules& traffic,
                      std::vector<std::string>& advice) {
  std::vector<std::string> unruled;
  bool has_rules = false;
  for (const HostRule& host : secret.hosts) {
    if (traffic.denial_of(host.host, host.ports().back()) != nullptr) continue;
    traffic.governs(host.host) ? void(has_rules = true) : unruled.push_back(host.text());
    if (host.kind == HostRule::Kind::suffix && host.host.rfind('.') == 0)
      advice.push_back(text_of("the secret {} goes to {}, which is a whole top-level domain", name, host.text()));
  }
  if (unruled.empty() && !has_rules)
    advice.push_back(text_of("the secret {} is of no use, as its hosts are denied", name));
  if (!unruled.empty() && (has_rules || has_push_rule_without_secret(traffic))) {
    advice.push_back(text_of(
        "no rule limits what the secret {} can do at {}; add --allow-http, --allow-push or --deny-host for that", name,
        some_of(unruled)));
  }
}

}  // namespace

std::optional<std::string> way_around_rules(const HostRule& entry, const TrafficRules& traffic) {
  if (!entry.port || entry.is_on_loopback() || !traffic.governs(entry.host) ||
      traffic.judges(entry.host, *entry.port) || traffic.denial_of(entry.host, entry.port) != nullptr)
    return std::nullopt;
  return text_of("{} is allowed, and on that port the rules for requests to its host do not hold", entry.text());
}

std::vector<std::string> gaps_in_traffic_rules(const NetworkRules& network, bool has_proxy) {
  const TrafficRules& traffic = network.traffic;
  if (network.mode == NetworkMode::none && traffic.opens_any())
    return {"the secrets and the rules for requests are of no use, as the network is \"none\""};
  std::vector<std::string> advice;
  if (traffic.empty()) return advice;
  for (const HostRule& entry : network.reachable()) {
    if (auto gap = way_around_rules(entry, traffic)) advice.push_back(std::move(*gap));
  }
  for (const auto& [name, secret] : traffic.secrets) advise_on_secret(name, secret, traffic, advice);
  for (const HostRule& denial : traffic.deny) {
    if (has_proxy && denial.kind == HostRule::Kind::address && !denial.is_on_loopback())
      advice.push_back(text_of("your proxy looks names up, so one that leads to {} is not denied", denial.text()));
  }
  return advice;
}

}  // namespace sbx
