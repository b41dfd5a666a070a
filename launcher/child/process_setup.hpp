#pragma once

#include "child/exec_image.hpp"
#include "child/failure.hpp"
#include "child/privileges.hpp"
#include "kernel/fd.hpp"
#include "plan/process_plan.hpp"

namespace sbx::child {

// What ties a process to those who start it.
struct Ties {
  pid_t parent = 0;   // the process dies when this one does
  int observer = -1;  // takes the filter's listener
  int report = -1;    // stays open until exec, so that a failure can be told
};

// Replays a process's part of a plan. Like SandboxSetup, it allocates only in its constructor.
class ProcessSetup {
 public:
  ProcessSetup(const ProcessPlan& plan, const Invocation& invocation);

  // Confines this process and executes the program. With a plan that has none, it returns, and closes no descriptor.
  Failure run(const Ties& ties = {});

  // The one way to say that exec failed, if the policy lacks stdio.
  void write_past_filter(int fd, std::string_view text) const;

 private:
  Status close_descriptors(const Ties& ties) const;
  Status apply_landlock_and_privileges(pid_t parent);
  Status prepare_stage_two(Fd ruleset);
  Status install_filter(int observer) const;

  const ProcessPlan& plan_;
  const Invocation& invocation_;
  Privileges privileges_;
  ExecImage image_;
  uint64_t cookie_ = 0;
};

}  // namespace sbx::child
