// What secrets and HTTP rules mean for the sandbox's files.
#pragma once

#include "plan/path_rules.hpp"

namespace sbx {

// Throws if a sandbox could have chosen one, or the policy grants one by name.
void hide_secrets_files(const Policy& policy, const Target& target, Resolver& resolver, PathRules& rules,
                        SandboxPlan& sandbox);

// Puts the run's certificate authority into the trust stores, and points the usual variables there.
void add_trust(const Policy& policy, const Trust& trust, Resolver& resolver, PathRules& rules, Layout& layout,
               Environment& environment);

}  // namespace sbx
