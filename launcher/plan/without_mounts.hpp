// What a host without namespaces can still do of the rules that take mounts.
#pragma once

#include "plan/path_rules.hpp"
#include "plan/plan.hpp"

namespace sbx {

// Best effort must not grant the host's /tmp, and without any the compilers fail. A new directory gives away nothing.
// This chooses its path, and grants it.
std::optional<std::string> stand_in_for_private_tmp(const Policy& policy, Resolver& resolver, PathRules& rules);

// Rewrites the grants so that Landlock denies what is hidden, and keeps the original of each copy from being written.
// Whatever else takes a mount is reported as unenforced.
void replace_mounts_by_landlock(const Policy& policy, const Host& host, Resolver& resolver, PathRules& rules,
                                ProcessPlan& process, Findings& findings);

// The pid namespace is also what brings /proc. `has_views` is false where the other views are dropped too.
UnenforcedRule without_pid_namespace(const Policy& policy, const PathRules& rules, const MissingFeature& missing,
                                     bool has_views);

}  // namespace sbx
