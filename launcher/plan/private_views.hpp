// The directories that a sandbox has of its own.
#pragma once

#include "plan/layout.hpp"
#include "plan/path_rules.hpp"

namespace sbx {

// Puts them in the layout, and adds the grants that make them usable.
void add_private_views(const Policy& policy, const Target& target, bool own_pids, bool has_landlock, Resolver& resolver,
                       PathRules& rules, Layout& layout);

}  // namespace sbx
