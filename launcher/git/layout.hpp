// Where a repository's parts are, as far as names tell.
#pragma once

#include <optional>
#include <string>

namespace sbx::git {

// By git's own test: it holds HEAD, objects and refs.
bool is_repository(int directory, const std::string& name);

// Without running git, and keeping the refs that are there. `extensions` are lines of its section [extensions].
void make_empty_repository(const std::string& path, const std::string& extensions = "");

// The nearest directory at or above this one that holds a .git.
std::optional<std::string> work_tree_around(const std::string& directory);

}  // namespace sbx::git
