// What a host will do for a policy and a program. Making one changes nothing, and nothing changes one that is made.
#pragma once

#include "host/host.hpp"
#include "plan/findings.hpp"
#include "plan/process_plan.hpp"
#include "plan/sandbox_plan.hpp"
#include "plan/target.hpp"

namespace sbx {

class Plan {
 public:
  Plan(SandboxPlan&& sandbox, ProcessPlan&& process, Findings&& findings)
      : sandbox_(std::move(sandbox)), process_(std::move(process)), findings_(std::move(findings)) {}

  const SandboxPlan& sandbox() const { return sandbox_; }
  const ProcessPlan& process() const { return process_; }
  const Findings& findings() const { return findings_; }

 private:
  SandboxPlan sandbox_;
  ProcessPlan process_;
  Findings findings_;
};

// Mistakes in the policy throw.
Plan make_plan(const Policy& policy, const Host& host, const Target& target = {});

}  // namespace sbx
