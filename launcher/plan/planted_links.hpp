// A sandbox that may write where a rule's path runs can put a link there, and so choose what the next launch grants.
#pragma once

#include "plan/path_rules.hpp"

namespace sbx {

// Throws for a rule that runs through such a link to credentials, to what the policy protects, or to the home or above.
// A link that leads anywhere else outside the other grants draws a warning. `rules` are the policy's.
void check_planted_links(const Policy& policy, const PathRules& rules, Resolver& resolver, Findings& findings);

}  // namespace sbx
