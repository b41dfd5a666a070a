// `follow`: what the user's links, variables and git settings point at comes along, and is never really writable.
#pragma once

#include "plan/path_rules.hpp"

namespace sbx {

// To be called once the hidden paths are known. `environment` is the program's, if there is one.
void follow_pointers(const Policy& policy, const Environment* environment, bool has_mounts, Resolver& resolver,
                     PathRules& rules, Findings& findings);

}  // namespace sbx
