// Says on which processor a new process starts. The kernel cannot know whether its parent is going to wait or to work.
#pragma once

#include <sched.h>

#include "base/status.hpp"

namespace sbx::child {

// While this holds, a child starts on its parent's processor, which is awake and has warm caches.
class CpuPin {
 public:
  explicit CpuPin(bool is_wanted);

  // For a child that is about to end: its parent will wake on the processor that it leaves.
  void move_here() const;

  // Both the parent and the child have to call it.
  Status release() const;

 private:
  cpu_set_t usual_{};
  long holder_ = 0;  // while it holds
};

// False under an enclosing filter too.
bool has_other_cpu();

// The kernel may bring it back, as it has to if the others are taken. Until this returns, the child must start nothing
// that would inherit its processors.
Status move_to_other_cpu(pid_t child);

}  // namespace sbx::child
