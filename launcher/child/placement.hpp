// Says on which processor a new process starts. The kernel cannot know whether its parent is going to wait or to work.
#pragma once

#include <sched.h>

#include "base/status.hpp"

namespace sbx::child {

// While this holds, a child starts on its parent's processor, which is awake and has warm caches.
class CpuPin {
 public:
  explicit CpuPin(bool is_wanted);

  // Both the parent and the child have to call it.
  Status release() const;
  // For a parent that has work of its own to do. It leaves the processor to the child.
  Status release_and_move() const;

 private:
  cpu_set_t usual_{};
  unsigned current_ = 0;
  bool holds_ = false;
};

// False under an enclosing filter too.
bool has_other_cpu();

// For good, so only for a helper that starts no program.
void keep_off_own_cpu(pid_t helper);

}  // namespace sbx::child
