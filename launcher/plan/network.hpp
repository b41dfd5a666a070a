#pragma once

#include "plan/path_rules.hpp"

namespace sbx {

// Throws if the relay itself would be listening on a port inside that it publishes.
void refuse_loops(const std::vector<HostRule>& allowed, const PortMap& published);

NetworkIsolation network_isolation(const Policy& policy, const Host& host);

std::optional<RelayPlan> plan_relay(const Policy& policy, const Host& host, const Target& target, Findings& findings);

// For a network namespace: covers the host's resolver, and under an allowlist points look-ups at the relay's stub.
void replace_resolver(const std::optional<RelayPlan>& relay, Resolver& resolver, PathRules& rules, Layout& layout);

}  // namespace sbx
