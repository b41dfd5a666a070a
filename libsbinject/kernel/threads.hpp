#pragma once

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include <cerrno>

#include "kernel/call.hpp"

namespace sbx::kernel {

// Of this process. If neither a filter lets the kernel say nor /proc is there, the answer is yes.
inline bool has_other_threads() {
  const long result = call(SYS_unshare, CLONE_THREAD);
  if (result == 0 || result == -EINVAL) return result != 0;
  struct stat tasks {};
  return call(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) != 0 || tasks.st_nlink != 3;
}

}  // namespace sbx::kernel
