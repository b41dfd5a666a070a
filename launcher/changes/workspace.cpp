#include "changes/workspace.hpp"

#include <sys/file.h>
#include <unistd.h>

#include "changes/project.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/tree.hpp"

namespace sbx::changes {
namespace {

std::string workspaces() { return join_path(parent_of(directory_of(Area::overlays)), "scratch"); }

// Invalid if it is in use, or gone.
Fd lock(const std::string& path) {
  Fd directory = open_path(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  const bool is_locked = directory.valid() && flock(directory.get(), LOCK_EX | LOCK_NB) == 0;
  return is_locked && link_status_of(path) ? std::move(directory) : Fd();
}

void remove_if_possible(const std::string& path) {
  try {
    remove_tree(AT_FDCWD, path);
  } catch (const Error&) {  // the next sweep tries again
  }
}

}  // namespace

Workspace::Workspace() {
  sweep_workspaces();
  // Another's sweep may come between making and locking.
  for (int tries = 5; !lock_.valid(); --tries) {
    path_ = workspaces() + "/XXXXXX";
    make_directories(workspaces(), S_IRWXU);
    if (mkdtemp(path_.data()) != nullptr) lock_ = lock(path_);
    if (!lock_.valid() && tries == 0) require(-1, "make a directory in", workspaces().c_str());
  }
}

Workspace::~Workspace() {
  remove_if_possible(path_);
  rmdir(std::string(parent_of(path_)).c_str());
}

void sweep_workspaces() {
  const std::string top = workspaces();
  for (const std::string& name : list_directory(top).value_or(std::vector<std::string>())) {
    if (const Fd unused = lock(join_path(top, name)); unused.valid()) remove_if_possible(join_path(top, name));
  }
  rmdir(top.c_str());
}

}  // namespace sbx::changes
