#include "run/in_child.hpp"

#include <sys/wait.h>

#include "child/fresh_start.hpp"
#include "child/launch.hpp"
#include "child/shared_clone.hpp"
#include "util/children.hpp"
#include "util/shared.hpp"

namespace sbx::run {
namespace {

// A child can report through it whatever its filter allows.
using SharedFailure = Shared<child::Failure>;

}  // namespace

std::optional<StartFailure> start_in_child(const Plan& plan, const Invocation& invocation, const Target& target,
                                           Child& started) {
  std::vector<Redirection> descriptors = target.descriptors.value();
  child::Launch launch(plan, invocation);
  // A process of another user must not hold the caller's memory, even for a moment.
  const SharedFailure apart = plan.process().credentials.account ? make_shared_with_children<child::Failure>()
                                                                 : SharedFailure(nullptr, nullptr);
  child::Failure together;
  child::Failure& failure = apart ? *apart : together;
  int pidfd = -1;
  const child::SignalsBlocked blocked;
  const int flags = plan.sandbox().namespaces.flags | CLONE_PIDFD | (apart ? 0 : CLONE_VM);
  const long pid = child::clone_until_exec(flags, &pidfd, [&] {
    child::reset_signals();
    if (target.has_own_session) kernel::call(SYS_setsid);
    failure = {child::Failure::Step::build_sandbox, child::redirect(descriptors)};
    if (!failure) failure = launch.run();
  });
  if (pid < 0) return StartFailure::of(failure_to_clone(plan.sandbox(), pid));
  Child made{static_cast<pid_t>(pid), Fd(pidfd)};
  if (failure) {
    reap(made.pid);
    return StartFailure::of(failure);
  }
  started = std::move(made);
  return std::nullopt;
}

std::optional<StartFailure> try_in_child(const Plan& plan, const std::function<int()>& check, Outcome& outcome) {
  child::Launch launch(plan, plan.process().invocation);
  const SharedFailure failure = make_shared_with_children<child::Failure>();

  // A child that sends no signal when it ends is reaped by nobody else, even where SIGCHLD is ignored.
  const child::SignalsBlocked blocked;
  const int flags = plan.sandbox().namespaces.flags | (plan.process().has_program() ? SIGCHLD : 0);
  const long pid = kernel::call(SYS_clone, flags, 0, 0, 0, 0);
  if (pid < 0) return StartFailure::of(failure_to_clone(plan.sandbox(), pid));
  if (pid == 0) {
    child::silence_streams();
    *failure = launch.run();
    if (*failure) kernel::exit_process(kExitRefused);
    kernel::exit_process(check ? check() : 0);
  }
  int status = 0;
  while (waitpid(static_cast<pid_t>(pid), &status, __WALL) < 0) {
    if (errno != EINTR) require(-1, "wait for the process that tried the sandbox");
  }
  outcome = Outcome::from_wait_status(status);
  return StartFailure::of(*failure);
}

int wait_for(int pidfd, rusage* counted) {
  constexpr int kByPidfd = 3;
  siginfo_t end{};
  long result = 0;
  do result = kernel::call(SYS_waitid, kByPidfd, pidfd, &end, WEXITED, counted);
  while (result == -EINTR);
  require(check(result, "wait for the child"));
  if (end.si_code == CLD_EXITED) return wait_status_of_exit(end.si_status);
  return wait_status_of_signal(end.si_status, end.si_code == CLD_DUMPED);
}

}  // namespace sbx::run
