// Walks a real project, in PathOrder and through no symlink.
#pragma once

#include <functional>
#include <vector>

#include "util/beneath.hpp"
#include "util/directory_entry.hpp"

namespace sbx::changes {

// Paths are relative to the root, which is visited first. Files that vanish meanwhile are skipped.
struct Visitor {
  // For a directory, it returns whether to look inside.
  std::function<bool(const std::string& path, const struct stat& file)> visit;
  // A directory's entries, before they are visited. It returns whether to go on with them.
  std::function<bool(const std::string& path, const std::vector<DirectoryEntry>& entries)> enter;
  // A directory that may not be looked into, after it was visited.
  std::function<void(const std::string& path)> closed;
  // A .git, the store, a socket or a device. These are never visited.
  std::function<void(const std::string& path)> passed_over;
};

void walk_project(Beneath& tree, const Visitor& visitor);

}  // namespace sbx::changes
