#include "query/network_rules.hpp"

#include "util/format.hpp"

namespace sbx::query {

const HostRule* entry_for(const std::string& host, uint16_t port, const Plan& plan) {
  const std::optional<RelayPlan>& relay = plan.sandbox().relay;
  return relay ? relay->traffic.entry_for(relay->allow, host, port) : nullptr;
}

std::optional<Remedy> obstacle_to_port(const PortQuestion& access, const Policy& policy, const Plan& plan) {
  const auto& [address, port] = access.endpoint;
  const NetworkRules& network = policy.network;
  const std::optional<Ports>& listed = access.binds ? network.bind_ports : network.connect_ports;
  Remedy remedy;
  if (access.is_tcp && plan.process().layers.handled.net != 0 && listed && !listed->contains(port)) {
    (access.binds ? remedy.bind_ports : remedy.connect_ports).insert(port);
    remedy.cause = text_of("{} is not among the ports to {}", port, access.binds ? "bind" : "connect to");
  }
  if (plan.process().confinement.network == NetworkIsolation::own_namespace && !access.binds) {
    const bool has_none = network.mode == NetworkMode::none;
    const bool is_local = address.is_loopback();
    if (access.is_look_up() && has_none) {
      remedy |= {.cause = "there is no network",
                 .advice = "there is no network; name the host with --allow-host",
                 .is_by_view = true};
    } else if (const HostRule* const denial = access.is_tcp ? network.traffic.denial_of(access.host, port) : nullptr) {
      const std::string cause = text_of("network.deny has {}", denial->text());
      remedy |= {.cause = cause, .advice = cause + ", which beats every rule that allows"};
    } else if (access.is_tcp && entry_for(access.host, port, plan) == nullptr &&
               (!is_local || access.only_the_host_listens())) {
      const bool is_localhost = address == IpAddress::loopback_v4() || address == IpAddress::loopback_v6();
      remedy |=
          {.hosts = {HostRule{{}, is_localhost ? "localhost" : access.host, port}.text()},
           .cause = has_none                               ? "there is no network"
                    : network.traffic.governs(access.host) ? "the host has rules for requests, and none for this port"
                                                           : "it is not in the allowlist",
           .is_by_view = has_none};
    }
  }
  return remedy.cause.empty() ? std::nullopt : std::optional(remedy);
}

}  // namespace sbx::query
