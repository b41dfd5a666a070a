#include "spawn/trial.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "child/fresh_start.hpp"
#include "spawn/failure.hpp"
#include "spawn/shared_failure.hpp"

namespace sbx {
namespace {

using child::Failure;

Failure enter(const Plan& plan, child::Launch& launch) {
  if (const Failure failure = launch.build_views()) return failure;
  if (const Failure failure = launch.confine()) return failure;
  return plan.program.exec_path.empty() ? Failure{} : launch.exec();
}

}  // namespace

TrialResult run_trial(const Plan& plan, const std::function<int()>& check) {
  child::Launch launch(plan);
  const SharedFailure failure = make_shared_failure();

  // A child that sends no signal when it ends is reaped by nobody else, even where SIGCHLD is ignored.
  const child::SignalsBlocked blocked;
  const long pid =
      kernel::call(SYS_clone, plan.namespaces.flags | (plan.program.exec_path.empty() ? 0 : SIGCHLD), 0, 0, 0, 0);
  if (pid < 0) return {failure_to_clone(plan, pid)};
  if (pid == 0) {
    child::silence_streams();
    *failure = enter(plan, launch);
    kernel::exit_process(*failure ? kExitRefused : check());
  }
  int status = 0;
  while (waitpid(static_cast<pid_t>(pid), &status, __WALL) < 0) {
    if (errno != EINTR) require(-1, "wait for the process that tried the sandbox");
  }
  return {*failure, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)};
}

std::optional<MissingFeature> probe_namespaces(const Host& host) {
  Host hopeful = host;
  hopeful.no_namespaces.reset();
  Policy policy;
  policy.readonly_root = true;
  policy.network.mode = NetworkMode::none;
  policy.cwd = PathEntry{"/"};
  const Plan plan = make_plan(policy, hopeful);
  try {
    const TrialResult result = run_trial(plan, [] { return 0; });
    if (result.failure && result.failure.phase < Failure::Phase::install_filter)
      return lack_of_namespaces(result.failure);
    if (result.exit_status > 128) return lack_of_namespaces("the attempt was killed", EPERM);
  } catch (const Error& error) {
    return lack_of_namespaces(error.what(), EPERM);
  }
  return std::nullopt;
}

Host probe_host() {
  Host host = inspect_host();
  host.no_seccomp = probe_seccomp();
  host.no_namespaces = probe_namespaces(host);
  if (host.no_namespaces) return host;
  Policy policy;
  policy.pid_namespace = true;
  policy.cwd = PathEntry{"/"};
  const Plan plan = make_plan(policy, host);
  host.no_fresh_proc = lack_of_fresh_proc(run_trial(plan, [] { return 0; }).failure);
  return host;
}

}  // namespace sbx
