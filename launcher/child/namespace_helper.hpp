#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>

#include "base/status.hpp"
#include "child/placement.hpp"
#include "kernel/fd.hpp"
#include "plan/sandbox_plan.hpp"

namespace sbx::child {

// The kernel takes as long over a sandbox's namespaces as sbx does over its plan and its mounts, so a helper makes them
// meanwhile, on another processor. It shares this process's memory, and stays until it has been joined or dismissed.
class NamespaceHelper {
 public:
  // They must include a network namespace.
  explicit NamespaceHelper(Namespaces expected);
  NamespaceHelper(const NamespaceHelper&) = delete;
  NamespaceHelper& operator=(const NamespaceHelper&) = delete;
  ~NamespaceHelper();

  const Namespaces& expected() const { return expected_; }

  // Forks a child that is in all of them but the network's, and runs `body`, which must not return. Gives its pid, or a
  // negative number, also if the host's mounts have changed since they were copied. All signals must be blocked.
  // It returns when the helper has ended, with `pin` moved to the processor that has thus become free.
  pid_t fork_inside(const CpuPin& pin, const std::function<void()>& body);

  // For that child. If the helper has failed, it makes its own.
  Status enter_network() const;

 private:
  static int serve(void* self);
  Status make_and_send() const;
  int made_first() const;
  bool join() const;
  void await_end();

  const Namespaces expected_;
  int socket_ = -1;  // no Fd: the child is forked while this process closes it
  int its_socket_ = -1;
  Fd pidfd_;
  pid_t pid_ = -1;
  std::atomic<const CpuPin*> pin_ = nullptr;
  alignas(16) char stack_[8 << 10];
};

}  // namespace sbx::child
