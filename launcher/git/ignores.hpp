// Which directories git ignores.
#pragma once

#include <map>

#include "git/command.hpp"
#include "util/path.hpp"

namespace sbx::git {

// The rules of one work tree. Git is started at the first question, and stays for the others.
class Ignores {
 public:
  // `repository` may be a file that points to it.
  Ignores(const std::string& repository, const std::string& work_tree);

  // The path is relative to the work tree, and need not exist. A directory that holds a tracked file is not ignored.
  bool has(const std::string& directory);

 private:
  bool matches(const std::string& directory);
  std::string next_field();

  Git git_;
  std::unique_ptr<Process> process_;
  Fd socket_;
  std::string unread_;
  std::optional<std::string> tracked_;
  std::vector<std::string_view> names_;  // in that, sorted
};

// The same beneath a directory, through all the repositories that it holds or lies in.
class IgnoredDirectories {
 public:
  // If git fails in a repository, `warn` hears of it, and nothing there is ignored.
  IgnoredDirectories(const std::string& top, run::Warn warn);

  // Both take absolute paths, and outer ones first.
  void add_work_tree(const std::string& path);
  bool has(const std::string& path);

 private:
  std::map<std::string, std::optional<Ignores>, PathOrder> work_trees_;
  run::Warn warn_;
};

}  // namespace sbx::git
