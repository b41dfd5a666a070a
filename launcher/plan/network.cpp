#include "plan/network.hpp"

#include <algorithm>

#include "plan/hiding.hpp"
#include "plan/system_files.hpp"
#include "plan/traffic_advice.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

std::string hosts_file(const Machine& machine, const std::vector<HostRule>& allowed) {
  const std::string own = canonical_host_name(machine.host_name()).value_or("sandbox");
  const bool is_allowed = std::any_of(allowed.begin(), allowed.end(), [&](const HostRule& rule) {
    return rule.kind != HostRule::Kind::any && rule.matches_name(own);
  });
  return "127.0.0.1 localhost\n::1 localhost\n" + (is_allowed ? "" : text_of("127.0.1.1 {}\n", own));
}

std::string name_service_file(const Machine& machine) {
  std::string text = "hosts: files dns\n";
  const std::string original = machine.read_small_file("/etc/nsswitch.conf").value_or("");
  for (const std::string_view line : split(original, "\n")) {
    if (!trim(line).starts_with("hosts")) text.append(line).append(1, '\n');
  }
  return text;
}

}  // namespace

void refuse_loops(const std::vector<HostRule>& allowed, const PortMap& published) {
  for (const HostRule& rule : allowed) {
    for (const auto& [outer, inner] : published) {
      if (rule.is_on_loopback() && rule.covers(rule.host, inner))
        fail("port {} cannot be both published and allowed as {}", inner, rule.text());
    }
  }
}

NetworkIsolation network_isolation(const Policy& policy, const Host& host) {
  if (policy.network.mode == NetworkMode::host) return NetworkIsolation::none;
  return host.no_namespaces ? NetworkIsolation::filter : NetworkIsolation::own_namespace;
}

std::optional<RelayPlan> plan_relay(const Policy& policy, const Host& host, const Target& target, Findings& findings) {
  const NetworkRules& network = policy.network;
  const bool allows = network.mode == NetworkMode::allow;
  Proxies proxies = allows && !host.no_namespaces ? proxies_in(target.environment) : Proxies();
  std::ranges::move(gaps_in_traffic_rules(network, proxies.plain || proxies.others),
                    std::back_inserter(findings.warnings));
  if (!network.needs_relay()) return std::nullopt;
  if (allows) refuse_loops(network.reachable(), network.publish);
  if (host.no_namespaces) {
    if (allows)
      findings.unenforced.push_back({"reach the allowed hosts", *host.no_namespaces, "The program has no network"});
    if (!network.publish.empty()) findings.unenforced.push_back({"publish a port", *host.no_namespaces});
    return std::nullopt;
  }
  if (!allows) return RelayPlan{.publish = network.publish, .best_effort = policy.best_effort};
  if (!proxies.warning.empty()) findings.warnings.push_back(proxies.warning);
  return RelayPlan{true,
                   network.reachable(),
                   network.publish,
                   network.traffic,
                   std::move(proxies),
                   policy.best_effort,
                   target.observation && target.observation->audits,
                   target.asks};
}

void replace_resolver(const std::optional<RelayPlan>& relay, Resolver& resolver, PathRules& rules, Layout& layout) {
  for (const std::string_view path : kResolverSocketDirectories)
    hide_implicitly(std::string(path), "network", resolver, rules);
  if (!relay || !relay->answers_names) return;
  // Where the file is missing, resolvers default to just what it would say.
  const auto replace = [&](const char* path, std::string content) {
    replace_by_text(path, std::move(content), "network", resolver, rules, layout);
  };
  replace("/etc/resolv.conf", "nameserver 127.0.0.1\n");
  replace("/etc/hosts", hosts_file(resolver.machine(), relay->allow));
  replace("/etc/nsswitch.conf", name_service_file(resolver.machine()));
}

}  // namespace sbx
