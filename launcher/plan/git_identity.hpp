// With an empty home, git would not know whose commits it makes.
#pragma once

#include "plan/layout.hpp"
#include "plan/path_rules.hpp"
#include "util/environment.hpp"

namespace sbx {

// Lends the user's name and address as the system's settings, and with an ssh agent the way to sign.
void lend_git_identity(Resolver& resolver, PathRules& rules, Layout& layout, Environment& environment);

}  // namespace sbx
