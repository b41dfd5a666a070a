// The delegated cgroup beneath which sandboxes get theirs. Any number of launches may share one, and none holds a lock
// on it, which a sandbox could take too.
#pragma once

#include <chrono>
#include <string>

#include "base/status.hpp"
#include "kernel/fd.hpp"

namespace sbx::run {

// A process that is ending cannot be moved, and keeps its cgroup busy until it has freed its memory.
inline constexpr int kMostRoundsWhileBusy = 1000;
inline constexpr std::chrono::milliseconds kPauseWhileBusy{2};

// To a control file. Returns 0 or a negated errno.
long write_control(int cgroup, const char* file, std::string_view text);

class CgroupParent {
 public:
  // With a bus, it first has the systemd on it move this process to a scope of its own.
  explicit CgroupParent(const std::string& bus);

  int fd() const { return directory_.get(); }
  const std::string& path() const { return path_; }

  // "+memory +cpu", or whichever of sbx's controllers it has.
  std::string controllers(char sign) const;

  // Moves its processes to the waiting room, and enables the controllers for its children. Another launch's tidy() can
  // undo that, until a child has enabled them in turn.
  Status hand_down_controllers() const;

  // Puts the processes back, unless a sandbox is left.
  void tidy() const;

 private:
  std::string path_;
  Fd directory_;
  bool is_own_scope_;  // which systemd removes
};

}  // namespace sbx::run
