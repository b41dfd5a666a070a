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

// Throws if a sandbox could have made a link on the way to a file that sbx is to write.
void refuse_planted_output(std::string_view flag, const ResolvedPath& file, const Policy& policy, bool is_audited,
                           const Machine& machine, const PathRules& rules);

// Hides it and its rotated copies if the program could change them. Otherwise it costs no namespace.
void protect_log(const std::string& path, const Policy& policy, const ProcessPlan& process, Resolver& resolver,
                 PathRules& rules);

// A login is hidden only once it is known that a copy can take its place.
void hide_original(const ShownFile& file, const HideRule& rule, Resolver& resolver, PathRules& rules);

// Whether any rule but ~/* hides it, or a directory above it.
bool is_hidden_for_good(std::string_view path, const PathRules& rules);

// Lifts ~/* from this path alone, by hiding instead all that lies beside the way to it, but for the `spared`. False if
// that would be too much.
bool open_up(const std::string& path, const Machine& machine, const std::set<std::string, PathOrder>& spared,
             PathRules& rules);

// A key in ~/.ssh may be a link into a directory that has come into view.
void hide_what_hidden_directories_link_to(Resolver& resolver, PathRules& rules);

// What the profiles `credentials` and `logins` would hide here.
std::map<std::string, HiddenPath, PathOrder> known_credentials(Resolver& resolver);

// Whether the program could get at a file there, if nothing covered it.
bool is_exposed(std::string_view path, const PathRules& rules, const ProcessPlan& process);

}  // namespace sbx
