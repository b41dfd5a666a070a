// Children that live on their parent's stack.
#pragma once

#include <sched.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <iterator>

#include "base/exit_status.hpp"
#include "kernel/call.hpp"

namespace sbx::child {

inline constexpr size_t kSharedStackSize = 48 << 10;

template <typename Body>
int enter_body(void* body) {
  (*static_cast<Body*>(body))();
  kernel::exit_process(kExitRefused);
}

// Runs `body` in a child, and returns its pid, or a negated errno, once it has called exec or `body` has returned.
// With CLONE_VM nothing is copied, however large the caller is. All signals must be blocked.
template <typename Body>
long clone_until_exec(int flags, int* pidfd, Body body) {
  alignas(16) char stack[kSharedStackSize];
  const int pid = clone(enter_body<Body>, std::end(stack), flags | CLONE_VFORK | SIGCHLD, &body, pidfd);
  return pid < 0 ? -errno : pid;
}

// Reaps a child that runs in this process's memory, so that there is no going on without its end.
inline void await_sharer(pid_t child) {
  long result = -EINTR;
  while (result == -EINTR) result = kernel::call(SYS_wait4, child, nullptr, __WALL, nullptr);
  if (result < 0) kernel::exit_process(kExitRefused);
}

// Runs `body` in a child, if one can be made, while the caller runs `meanwhile`. They share their memory, so both keep
// to raw system calls. All signals must be blocked. It is not inlined, because a fork of the child may go on down the
// stack, where none of the caller's variables may lie.
template <typename Body>
[[gnu::noinline]] void run_beside(Body& body, const auto& meanwhile) {
  alignas(16) char stack[kSharedStackSize];
  const int pid = clone(enter_body<Body>, std::end(stack), CLONE_VM | SIGCHLD, &body);
  meanwhile();
  if (pid > 0) await_sharer(pid);
}

}  // namespace sbx::child
