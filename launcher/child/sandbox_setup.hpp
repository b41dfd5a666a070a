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

  // To be called in the plan's namespaces. If a NamespaceHelper has made them, the network's can come later.
  Failure build(bool has_helper = false);

 private:
  Status set_up_namespaces(bool has_helper) const;

  const SandboxPlan& plan_;
  std::vector<int> slots_;
  std::vector<Fd> mappings_;
};

}  // namespace sbx::child
