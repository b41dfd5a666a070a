#pragma once

#include "child/exec_image.hpp"
#include "child/failure.hpp"
#include "child/privileges.hpp"
#include "kernel/fd.hpp"
#include "plan/process_plan.hpp"
#include "seccomp/assembler.hpp"

namespace sbx::child {

// What ties a process to those who start it.
struct Ties {
  pid_t parent = 0;   // the process dies when this one does
  int observer = -1;  // takes the filter's listener
  int report = -1;    // stays open until exec, so that a failure can be told
  int cgroup = -1;    // the cgroup.procs to enter
  int zygote = -1;    // the socket of a helper that stays in the Landlock domain, and counts among the processes
  int gate = -1;      // becomes readable once the namespace helper no longer counts against `ulimit -u`
};

Status enter_cgroup(int members);
Status die_with(pid_t parent);
Status await_gate(int gate);  // reads nothing, so the gate stays open

// Replays a process's part of a plan. Like SandboxSetup, it allocates only in its constructor.
class ProcessSetup {
 public:
  ProcessSetup(const ProcessPlan& plan, const Invocation& invocation);

  // Confines this process and executes the program. With a plan that has none, it returns, and closes no descriptor.
  Failure run(const Ties& ties = {});

  // The two halves of run(). Between them the process is in the sandbox's Landlock domain, and otherwise as it was.
  Failure enter_domain(const Ties& ties);
  Failure become_program(const Ties& ties);

  // In place of the first half, for a process that was born in that domain.
  Failure inherit_domain(int second_ruleset, const Ties& ties);

  int second_ruleset() const { return second_ruleset_; }
  const ProcessPlan& plan() const { return plan_; }

  // The one way to say that exec failed, if the policy lacks stdio.
  void write_past_filter(int fd, std::string_view text) const;

 private:
  Status close_descriptors(const Ties& ties) const;
  Status apply_landlock();
  Status give_up_privileges(const Ties& ties);
  Status prepare_stage_two();
  Status install_filter(int observer) const;

  const ProcessPlan& plan_;
  const Invocation& invocation_;
  Privileges privileges_;
  ExecImage image_;
  // On the stack it would push the compiler's frames down onto fresh pages. make_unique would zero it.
  const std::unique_ptr<seccomp::Assembler> assembler_{new seccomp::Assembler};
  int second_ruleset_ = -1;  // no Fd: this memory may be the parent's, and the descriptor is not
  uint64_t cookie_ = 0;
};

}  // namespace sbx::child
