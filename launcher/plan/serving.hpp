// The second phase of a server, which its own process applies.
#pragma once

#include "plan/path_rules.hpp"

namespace sbx {

// Throws if the policy's `serving` would widen the rest, or could not be applied under it. `start` and `rules` are the
// rest's. The result has no library yet.
ServingPlan plan_serving(const Policy& policy, const Confinement& start, const PathRules& rules, Resolver& resolver,
                         Findings& findings, bool is_unconfined = false);

// The value of SBX_SERVING.
std::string text_of_serving(const ServingPlan& serving);

// An observer can be in only one filter, the first. So that has to divert all that the second would refuse.
void divert_for_serving(const ProcessPlan& process, kernel::SyscallSet& watched);

}  // namespace sbx
