#pragma once

#include <sched.h>

#include <vector>

#include "base/status.hpp"
#include "child/exec_image.hpp"
#include "child/privileges.hpp"
#include "kernel/fd.hpp"
#include "plan/plan.hpp"

namespace sbx::child {

struct [[nodiscard]] Failure {
  enum class Phase : uint8_t {
    create_namespaces,  // nothing has changed yet
    set_up_namespaces,
    build_sandbox,
    install_filter,
    exec,  // the filter is in force
  };

  Phase phase = Phase::build_sandbox;
  Status status;

  explicit operator bool() const { return !status.ok(); }
};

// One run of a plan. Only the constructor allocates, so the rest is safe between clone and exec, also in the child of
// a program with many threads.
class Launch {
 public:
  Launch(const Plan& plan, const Invocation& invocation);
  explicit Launch(const Plan& plan) : Launch(plan, plan.invocation) {}

  Failure unshare_namespaces();

  // The namespaces that are quicker to make while the views are being built. If that fails, the process is spoilt.
  int deferrable_namespaces() const {
    const int network = plan_.namespaces.flags & CLONE_NEWNET;
    return network == 0 || plan_.mounts.steps.empty() || plan_.mounts.may_depend_on_network() ? 0 : network;
  }

  // To be called in the plan's namespaces, but for those that were deferred.
  Failure build_views(int deferred = 0);
  // With a `parent`, the program dies when that process does. A plan without a program closes no descriptor.
  Failure confine(pid_t parent = 0, int observer = -1);
  Failure exec() const { return {Failure::Phase::exec, image_.exec(cookie_)}; }

  // The one way to say that exec failed, if the policy lacks stdio.
  void write_past_filter(int fd, std::string_view text) const;

 private:
  Status apply_landlock_and_privileges(pid_t parent);
  Status close_descriptors(int observer);
  Status install_observed(seccomp::FilterSpec filter, int observer) const;
  Status prepare_stage_two(Fd ruleset);

  const Plan& plan_;
  const Invocation& invocation_;
  Privileges privileges_;
  ExecImage image_;
  std::vector<int> slots_;
  std::vector<Fd> mappings_;
  uint64_t cookie_ = 0;
};

}  // namespace sbx::child
