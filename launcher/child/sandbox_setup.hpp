#pragma once

#include <vector>

#include "child/failure.hpp"
#include "child/network_helper.hpp"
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

  // The namespaces that are quicker to make after the clone, as a helper can then make the network's meanwhile. If
  // that fails, the process is spoilt.
  int deferrable_namespaces() const;

  // For a process that was cloned without them. It enters all but the network's, and starts the helper for that one.
  Failure begin_deferred(NetworkHelper& network) const;

  // To be called in the plan's namespaces, but for the one that a helper is making.
  Failure build(bool is_network_deferred = false);

 private:
  const SandboxPlan& plan_;
  std::vector<int> slots_;
  std::vector<Fd> mappings_;
};

}  // namespace sbx::child
