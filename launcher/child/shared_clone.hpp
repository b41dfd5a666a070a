#pragma once

#include <sched.h>

#include <cerrno>
#include <csignal>
#include <iterator>

#include "base/exit_status.hpp"
#include "kernel/call.hpp"

namespace sbx::child {

// Runs `body` in a child, and returns its pid, or a negated errno, once it has called exec or `body` has returned.
// With CLONE_VM nothing is copied, however large the caller is. All signals must be blocked.
template <typename Body>
long clone_until_exec(int flags, int* pidfd, Body body) {
  // The caller is suspended meanwhile, so the child can live on its stack.
  alignas(16) char stack[48 << 10];
  const auto enter = [](void* erased) -> int {
    (*static_cast<Body*>(erased))();
    kernel::exit_process(kExitRefused);
  };
  const int pid = clone(enter, std::end(stack), flags | CLONE_VFORK | SIGCHLD, &body, pidfd);
  return pid < 0 ? -errno : pid;
}

}  // namespace sbx::child
