// Finds what `hide` means on this host.
#pragma once

#include "plan/path_rules.hpp"

namespace sbx {

// Fills in `rules.hidden`, and withdraws the grants that it overrules. A path that is missing is unenforced.
void resolve_hidden_paths(const Policy& policy, const Target& target, Resolver& resolver, PathRules& rules,
                          Findings& findings);

// For what sbx hides of its own accord. Only a written rule for that very path keeps it visible.
void hide_implicitly(const std::string& path, const char* reason, Resolver& resolver, PathRules& rules,
                     bool even_if_missing = false);

// Whether the program could get at a file there, if nothing covered it.
bool is_exposed(std::string_view path, const PathRules& rules, const ProcessPlan& process);

}  // namespace sbx
