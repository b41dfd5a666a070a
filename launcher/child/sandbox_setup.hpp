#pragma once

#include <vector>

#include "child/failure.hpp"
#include "kernel/fd.hpp"
#include "plan/sandbox_plan.hpp"

namespace sbx::child {

// Replays the sandbox's part of a plan. Only the constructor allocates, so the rest is safe between clone and exec,
// also in the child of a program with many threads.
class SandboxSetup {
 public:
  explicit SandboxSetup(const SandboxPlan& plan);

  // For a process that was not cloned into them.
  Failure unshare_namespaces() const;

  // The namespaces that are quicker to make while the views are being built. If that fails, the process is spoilt.
  int deferrable_namespaces() const;

  // To be called in the plan's namespaces, but for those that were deferred.
  Failure build(int deferred = 0);

 private:
  Failure build_with(int namespaces);
  Failure build_beside_network();

  const SandboxPlan& plan_;
  std::vector<int> slots_;
  std::vector<Fd> mappings_;
};

}  // namespace sbx::child
