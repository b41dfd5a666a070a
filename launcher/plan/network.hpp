#pragma once

#include "plan/path_rules.hpp"

namespace sbx {

// Chooses the fence, the port rules and the relay.
void plan_network(const Policy& policy, const Host& host, const Target& target, Plan& plan);

// Covers the host's resolver, and under an allowlist points look-ups at the relay's stub.
void replace_resolver(Resolver& resolver, PathRules& rules, Plan& plan);

}  // namespace sbx
