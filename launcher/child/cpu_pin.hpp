#pragma once

#include <sched.h>

#include "base/status.hpp"

namespace sbx::child {

// The kernel starts a child on an idle processor, which has to wake up first and has cold caches, even if the parent is
// going to wait. While this holds, the child starts on the parent's.
class CpuPin {
 public:
  explicit CpuPin(bool is_wanted);

  // Both the parent and the child have to call it.
  Status release() const;

 private:
  cpu_set_t usual_{};
  bool holds_ = false;
};

}  // namespace sbx::child
