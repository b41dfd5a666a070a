// Which links are the user's own. Only those may decide what a sandbox is shown.
#pragma once

#include "plan/path_rules.hpp"

namespace sbx {

// The first link on the way that a sandbox, or another user, could have made. Null if there is none.
const Symlink* doubtful_link(const ResolvedPath& path, const Policy& policy, const PathRules& rules,
                             Resolver& resolver);

}  // namespace sbx
