// The rules that come with a project directory.
#pragma once

#include "plan/path_rules.hpp"

namespace sbx {

// Grants the project, and the repository of a linked worktree, and notes git's hooks and settings as guarded. Rules
// that are added later for the same paths replace these.
void add_project(const Policy& policy, const PathEntry& project, Resolver& resolver, PathRules& rules);

// To be called once the other grants are known, which what was found above the projects must not narrow.
void add_found_repositories(const Policy& policy, Resolver& resolver, PathRules& rules);

// To be called once all other rules and the hidden paths are known, which take precedence.
void add_project_guards(const Policy& policy, Resolver& resolver, PathRules& rules);

// The git directories of its own submodules, found through no link.
std::vector<std::string> submodules_of(const Machine& machine, const std::string& repository);

// The nearest directory above that has a .git, unless somebody else could have put it there.
std::optional<std::string> work_tree_above(std::string path, Resolver& resolver);

// A sandbox that may write there may write everything of the user's.
bool is_home_or_above(const std::string& path, Resolver& resolver);

}  // namespace sbx
