#include "util/tree.hpp"

#include <unistd.h>

#include <vector>

#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx {
namespace {

// Whether it is gone. Only a directory that holds something stays.
bool remove_leaf(int directory, const std::string& name) {
  if (unlinkat(directory, name.c_str(), 0) == 0 || errno == ENOENT) return true;
  if (errno == EISDIR && unlinkat(directory, name.c_str(), AT_REMOVEDIR) == 0) return true;
  // The kernel refuses to remove a mount point before it looks inside.
  if (errno == EBUSY) fail("cannot remove {}: something is mounted on it", name);
  if (errno != ENOTEMPTY && errno != EEXIST) require(-1, "remove", name.c_str());
  return false;
}

Fd enter(int directory, const std::string& name) {
  const Fd handle = open_at(directory, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW);
  require(check(handle.get(), "open", name.c_str()));
  chmod(path_of_descriptor(handle.get()).c_str(), S_IRWXU);
  Fd opened = open_at(handle.get(), ".", O_RDONLY);
  require(check(opened.get(), "open", name.c_str()));
  return opened;
}

struct Level {
  ino_t inode;
  std::vector<DirectoryEntry> left;
};

ino_t inode_of(int fd) {
  struct stat status {};
  require(fstat(fd, &status), "examine a directory");
  return status.st_ino;
}

}  // namespace

// It holds one descriptor however deep the tree is, and checks on the way up that nothing was moved meanwhile.
void remove_tree(int directory, const std::string& name) {
  if (remove_leaf(directory, name)) return;
  Fd current;
  std::vector<Level> levels;
  const auto descend = [&](int from, const std::string& into) {
    current = enter(from, into);
    auto entries = list_entries_at(current.get(), ".");
    if (!entries) require(-1, "list", into.c_str());
    levels.push_back({inode_of(current.get()), std::move(*entries)});
  };
  for (descend(directory, name); levels.size() > 1 || !levels.back().left.empty();) {
    std::vector<DirectoryEntry>& left = levels.back().left;
    if (left.empty()) {
      levels.pop_back();
      current = open_at(current.get(), "..", O_RDONLY);
      if (!current.valid() || inode_of(current.get()) != levels.back().inode)
        fail("{} moved while being removed", name);
    } else if (remove_leaf(current.get(), left.back().name)) {
      left.pop_back();
    } else {
      descend(current.get(), std::string(left.back().name));
    }
  }
  if (!remove_leaf(directory, name)) fail("cannot remove {}: it is still being written to", name);
}

}  // namespace sbx
