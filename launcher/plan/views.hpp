// Decides which mounts a policy needs.
#pragma once

#include "plan/path_rules.hpp"
#include "plan/plan.hpp"

namespace sbx {

// The keys of the policy that take a mount namespace, for messages.
std::vector<std::string> rules_that_need_mounts(const Policy& policy);

// Fills in the plan's mounts, and the grants for its private directories.
void plan_views(const Policy& policy, const PathRules& rules, Resolver& resolver, Plan& plan);

}  // namespace sbx
