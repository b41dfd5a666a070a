#include "plan/network.hpp"

#include <unistd.h>

#include <algorithm>

#include "plan/confinement.hpp"
#include "plan/hiding.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

// Through these, look-ups would reach the host's resolver, and so the network.
constexpr const char* kResolverSocketDirectories[] = {"/run/nscd", "/var/run/nscd", "/run/systemd/resolve",
                                                      "/run/avahi-daemon"};

void refuse_loops(const NetworkRules& network) {
  for (const HostRule& rule : network.allow) {
    const auto address = IpAddress::parse(rule.host);
    if (rule.kind != HostRule::Kind::localhost && !(address && address->is_loopback())) continue;
    for (const uint16_t port : rule.ports()) {
      if (network.publish.contains(port)) fail("port {} cannot be both published and allowed as {}", port, rule.text());
    }
  }
}

std::string hosts_file(const std::vector<HostRule>& allowed) {
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  const std::string own = canonical_host_name(name).value_or("sandbox");
  const bool is_allowed =
      std::any_of(allowed.begin(), allowed.end(), [&](const HostRule& rule) { return rule.matches_name(own); });
  return "127.0.0.1 localhost\n::1 localhost\n" + (is_allowed ? "" : text_of("127.0.1.1 {}\n", own));
}

std::string name_service_file() {
  std::string text = "hosts: files dns\n";
  const std::string original = read_small_file("/etc/nsswitch.conf").value_or("");
  for (const std::string_view line : split(original, "\n")) {
    if (!trim(line).starts_with("hosts")) text.append(line).append(1, '\n');
  }
  return text;
}

// Where the file is missing, resolvers default to just what it would say.
void replace_file_inside(const char* path, std::string content, Resolver& resolver, Plan& plan) {
  const ResolvedPath file = resolver.resolve(path);
  if (!S_ISREG(file.mode)) return;
  plan.layout.ensure_links(file.links);
  plan.layout.put(file.path,
                  {.kind = Mount::Kind::text, .read_only = true, .mode = S_IFREG, .source = std::move(content)});
  plan.grants.push_back({file, kRead, Grantor::view, false, true, {"network"}});
}

}  // namespace

void plan_network(const Policy& policy, const Host& host, const Target& target, Plan& plan) {
  const NetworkRules& network = policy.network;
  plan.ports = port_grants(policy);
  if (network.mode == NetworkMode::host) return;
  plan.confinement.network = host.no_namespaces ? NetworkIsolation::filter : NetworkIsolation::own_namespace;
  if (!network.needs_relay()) return;
  const bool allows = network.mode == NetworkMode::allow;
  if (allows) refuse_loops(network);
  if (host.no_namespaces) {
    return plan.shortfalls.push_back({allows ? "reach the allowed hosts" : "publish a port", *host.no_namespaces});
  }
  plan.relay = {allows, {}, network.publish, allows ? proxy_in(target.environment) : std::nullopt, policy.best_effort};
  if (allows) plan.relay->allow.assign(network.allow.begin(), network.allow.end());
}

void replace_resolver(Resolver& resolver, PathRules& rules, Plan& plan) {
  if (plan.confinement.network != NetworkIsolation::own_namespace) return;
  for (const char* path : kResolverSocketDirectories) hide_implicitly(path, "network", resolver, rules);
  if (!plan.relay || !plan.relay->answers_names) return;
  replace_file_inside("/etc/resolv.conf", "nameserver 127.0.0.1\n", resolver, plan);
  replace_file_inside("/etc/hosts", hosts_file(plan.relay->allow), resolver, plan);
  replace_file_inside("/etc/nsswitch.conf", name_service_file(), resolver, plan);
}

}  // namespace sbx
