// Which links are the user's own. Only those may decide what a sandbox is shown.
#pragma once

#include "plan/path_rules.hpp"

namespace sbx {

// `pointer` is a link, or a file that names `target`. Whether a sandbox, or another user, could have written it.
bool is_doubtful(const std::string& pointer, const std::string& target, const Policy& policy, const PathRules& rules,
                 Resolver& resolver);

// The first such link on the way. Null if there is none.
const Symlink* doubtful_link(const ResolvedPath& path, const Policy& policy, const PathRules& rules,
                             Resolver& resolver);

}  // namespace sbx
