#pragma once

#include "child/process_setup.hpp"
#include "child/sandbox_setup.hpp"
#include "plan/plan.hpp"

namespace sbx::child {

// Both parts of a plan, for a sandbox that has one process. The init of a supervised one runs them apart.
struct Launch {
  Launch(const Plan& plan, const Invocation& invocation)
      : sandbox(plan.sandbox()), process(plan.process(), invocation) {}

  // To be called in the plan's namespaces.
  Failure run(const Ties& ties = {}) {
    if (const Failure failure = sandbox.build()) return failure;
    return process.run(ties);
  }

  SandboxSetup sandbox;
  ProcessSetup process;
};

}  // namespace sbx::child
