#pragma once

#include <sys/wait.h>

#include <cerrno>

namespace sbx {

constexpr int wait_status_of_exit(int status) { return status << 8; }
constexpr int wait_status_of_signal(int signal, bool dumped_core) { return signal | (dumped_core ? 0x80 : 0); }

// Waits for a child's end, whatever signals come. Returns its wait status, or -1 if there is no such child.
inline int reap(pid_t child) {
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

}  // namespace sbx
