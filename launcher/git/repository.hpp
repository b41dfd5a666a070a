// What git knows of one repository, or of one of its linked worktrees.
#pragma once

#include <map>
#include <set>

#include "git/command.hpp"

namespace sbx::git {

struct Commit {
  std::string id;
  std::string subject;
};

struct Ref {
  std::string id;
  bool is_symbolic = false;
};
using Refs = std::map<std::string, Ref>;

struct Head {
  std::string branch;  // its full name; empty if HEAD is detached
  std::string commit;  // empty if the branch has none yet

  friend bool operator==(const Head&, const Head&) = default;
};

using Setting = std::pair<std::string, std::string>;

Refs refs_of(const Git& git);
Head head_of(const Git& git, const Refs& refs);

// The newest entries, newest first, each with its message as the subject. The ref has to lead to a commit.
std::vector<Commit> reflog_of(const Git& git, const std::string& ref);

// Oldest first, each with the message that `git stash list` shows.
std::vector<Commit> stashes_of(const Git& git, const Refs& refs);

// The trees of the commits that HEAD has lately been at, newest first.
std::vector<std::string> recent_trees_of(const Git& git);

// The empty tree for no commit.
std::string tree_of(const Git& git, const std::string& commit);

bool is_ancestor(const Git& git, const std::string& commit, const std::string& descendant);

struct Commits {
  size_t count = 0;
  std::vector<Commit> newest;
};
Commits commits_between(const Git& git, const Words& known, const std::string& tip);

std::set<std::string> paths_between(const Git& git, const std::string& tree, const std::string& other);

// Of this file alone, in their order. It may be missing.
std::vector<Setting> settings_in(const Git& git, const std::string& file);

// For git's --stdin: all that the tips lead to, but for what the known ones do.
std::string revisions(const Words& tips, const Words& known);

}  // namespace sbx::git
