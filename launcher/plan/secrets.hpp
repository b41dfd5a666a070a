// What secrets and HTTP rules mean for the sandbox's files.
#pragma once

#include "plan/path_rules.hpp"

namespace sbx {

// Throws if a sandbox could have chosen one, or the policy grants one by name.
void hide_secrets_files(const Policy& policy, const Target& target, Resolver& resolver, PathRules& rules,
                        SandboxPlan& sandbox);

// A cover is lost for a moment when the host replaces the file, and a new target of a link has none.
void warn_of_exposed_rotation(const Policy& policy, Resolver& resolver, const PathRules& rules, const Layout& layout,
                              const ProcessPlan& process, Findings& findings);

// Puts the run's certificate authority into the trust stores, and points the usual variables there.
void add_trust(const Policy& policy, const Trust& trust, Resolver& resolver, PathRules& rules, Layout& layout,
               Environment& environment);

}  // namespace sbx
