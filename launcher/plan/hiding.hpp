// Finds what `hide` means on this host, and enforces it without mounts where that can be done.
#pragma once

#include "plan/path_rules.hpp"

namespace sbx {

// Fills in `rules.hidden`, and withdraws the grants that it overrules. A path that is missing becomes a shortfall.
void resolve_hidden_paths(const Policy& policy, const Target& target, Resolver& resolver, PathRules& rules, Plan& plan);

// For what sbx hides of its own accord. Only a written rule for that very path keeps it visible.
void hide_implicitly(const std::string& path, const char* reason, Resolver& resolver, PathRules& rules);

// Whether the program could get at it, if nothing covered it.
bool is_exposed(const HiddenPath& hidden, const PathRules& rules, const Plan& plan);

// For a host without namespaces: replaces each read-only grant above a hidden path by grants for all that lies beside
// the way to it. Whatever stays exposed becomes a shortfall.
void hide_by_landlock(const MissingFeature& no_namespaces, PathRules& rules, Plan& plan);

}  // namespace sbx
