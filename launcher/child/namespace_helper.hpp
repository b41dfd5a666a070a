#pragma once

#include <sys/types.h>

#include <functional>

#include "base/status.hpp"
#include "kernel/fd.hpp"
#include "plan/sandbox_plan.hpp"

namespace sbx::child {

// The kernel takes as long over a sandbox's namespaces as sbx does over its plan and its mounts, so a helper makes them
// meanwhile, on another processor. It shares this process's memory, sends a descriptor for each, and ends.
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
  pid_t fork_inside(const std::function<void()>& body) const;

  // For that child. If the helper has failed, it makes its own.
  Status enter_network() const;

 private:
  static int serve(void* self);
  Status make_and_send() const;
  int made_first() const;

  const Namespaces expected_;
  Fd socket_;
  int its_socket_ = -1;
  pid_t pid_ = -1;
  alignas(16) char stack_[8 << 10];
};

}  // namespace sbx::child
