// Looks up the paths that a policy names.
#pragma once

#include <map>
#include <string>

#include "plan/plan.hpp"
#include "util/path.hpp"

namespace sbx {

using GrantsByPath = std::map<std::string, PathGrant, PathOrder>;

struct PathRules {
  GrantsByPath granted;                // `paths`, `system` and `writable`; one entry for each real path
  std::vector<PathGrant> promised;     // what the promises name besides their built-in files: $TMPDIR
  std::vector<PathGrant> skipped;      // optional, and missing
  std::vector<PathGrant> overridden;   // replaced by a later rule for the same path
  std::vector<std::string> to_create;  // --rw
  std::map<std::string, HiddenPath, PathOrder> hidden;
  std::vector<PathGrant> guarded;  // what projects keep read-only, unless another rule speaks of it
  std::vector<std::string> watched;
  std::map<std::string, std::string> repositories;  // of projects that are linked worktrees
};

PathRules resolve_path_rules(const Policy& policy, Promises file_promises, Resolver& resolver);

// Merges the permissions if the path has a grant already.
void add_up(GrantsByPath& granted, PathGrant grant);

// Leaves the rules at and beneath a directory only for reading, and adds such a rule for it.
void withdraw_writing(const ResolvedPath& directory, PathRules& rules);

// The nearest rule above `path` that lets it be changed, if any.
const PathGrant* writable_ancestor(const GrantsByPath& granted, std::string_view path);

// All that the rules at and above `path` allow there.
Permissions permissions_at(const GrantsByPath& granted, std::string_view path);

// Throws unless it names something, or is optional and names nothing. Returns whether it exists.
bool require_unless_optional(const PathEntry& entry, const ResolvedPath& resolved);
bool require_directory(const PathEntry& entry, const ResolvedPath& resolved);

}  // namespace sbx
