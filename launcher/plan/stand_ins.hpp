// `filter` and `share`: decides what takes the place of the files that they hide, and what goes back to the host.
#pragma once

#include "plan/filtering.hpp"
#include "plan/path_rules.hpp"

namespace sbx {

// To be called when the layout has its private views. `environment` is the program's.
void plan_stand_ins(const Policy& policy, const Environment& environment, Resolver& resolver, PathRules& rules,
                    SandboxPlan& sandbox, Findings& findings);

// The same for a host that has no mounts to offer.
void forgo_stand_ins(const Policy& policy, const Environment& environment, const MissingFeature& missing,
                     Resolver& resolver, PathRules& rules, Findings& findings);

Audience audience_of(const std::vector<std::string>& projects, const std::vector<std::string>& work_trees,
                     const Environment& environment);

}  // namespace sbx
