// Looks up the paths that a policy names.
#pragma once

#include <map>
#include <string>

#include "plan/plan.hpp"
#include "util/path.hpp"

namespace sbx {

struct PathGrant : ResolvedPath {
  Permissions permissions;
  Grantor grantor = Grantor::rule;
  bool written = false;  // the user wrote this very path; only such a rule narrows
  bool optional = false;
  Origin origin;
  bool always_real = false;  // `writable`: no overlay takes its writes
  bool is_project = false;
  bool is_match = false;       // of a pattern
  bool is_git_config = false;  // a guard that a private copy may take the place of

  bool modifies() const { return permissions.has_any(kModifying); }
};

using GrantsByPath = std::map<std::string, PathGrant, PathOrder>;

struct PathRules {
  Promises file_promises;
  GrantsByPath granted;                // `paths`, `system` and `writable`; one entry for each real path
  std::vector<PathGrant> promised;     // what the promises name besides their built-in files: $TMPDIR
  std::vector<PathGrant> views;        // what sbx grants so that its own directories and files can be used
  std::vector<PathGrant> skipped;      // optional, and missing
  std::vector<PathGrant> overridden;   // replaced by a later rule for the same path
  std::vector<std::string> to_create;  // --rw
  std::map<std::string, HiddenPath, PathOrder> hidden;
  std::vector<EntryPattern> entry_patterns;
  std::vector<PathGrant> guarded;      // what projects keep read-only, unless another rule speaks of it
  std::vector<Symlink> guarded_links;  // on the way to what they guard
  std::vector<std::string> git_redirections;
  std::vector<std::string> git_directories;
  std::map<std::string, std::string> repositories;  // the git directories that lie outside their projects
  std::vector<PathGrant> found;                     // what `find_repository` adds, unless another rule speaks of it
  std::vector<std::string> work_trees;              // those that the projects belong to, without being their roots
  std::vector<ShownFile> shown;
  std::vector<PathEntry> followed;
  std::vector<Symlink> followed_links;
  std::map<std::string, ResolvedPath, PathOrder> side_overlays;  // followed out of the home, and kept with its overlay
};

// The grants alone.
PathRules resolve_path_rules(const Policy& policy, Promises file_promises, Resolver& resolver,
                             Purpose purpose = Purpose::launch);

// With what is hidden and what projects guard, and checked for links that a sandbox may have planted.
PathRules resolve_all_rules(const Policy& policy, const Target& target, Promises file_promises, Resolver& resolver,
                            Findings& findings);

// Merges the permissions if the path has a grant already.
void add_up(GrantsByPath& granted, PathGrant grant);

// A rule that only lists does not count.
void add_unless_ruled(GrantsByPath& granted, const PathGrant& grant);

// The nearest rule above `path` that lets it be changed, if any.
const PathGrant* writable_ancestor(const GrantsByPath& granted, std::string_view path);

// All that the rules at and above `path` allow there.
Permissions permissions_at(const GrantsByPath& granted, std::string_view path);

// What the program may do with a file that no rule names.
Permissions permissions_without_a_rule(const Policy& policy);

// The first link on the way that a sandbox under these rules could have made, if any.
const Symlink* replaceable_link(const ResolvedPath& path, const Policy& policy, const PathRules& rules);

// The outermost directory above `path` that a promise lets the program change, such as /tmp.
std::optional<std::string> promised_writable_above(std::string_view path, const PathRules& rules);

// Throws unless it names something, or is optional and names nothing. Returns whether it exists.
bool require_unless_optional(const PathEntry& entry, const ResolvedPath& resolved);
bool require_directory(const PathEntry& entry, const ResolvedPath& resolved);

}  // namespace sbx
