#include "observe/sentry.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "run/helper_process.hpp"
#include "util/children.hpp"
#include "util/files.hpp"

namespace sbx::observe {
namespace {

// Of all of a process's filters, only one can have a listener. An enclosing sandbox may kill whoever tries.
bool can_have_listener() {
  if (prctl(PR_GET_SECCOMP) == SECCOMP_MODE_DISABLED) return !probe_seccomp();
  auto [answer, to_parent] = make_pipe();
  const pid_t pid = run::start_helper_process("sbx-observer", {to_parent.get()}, [fd = to_parent.get()] {
    constexpr sock_filter kAllowAll[] = {BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    int listener = -1;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && seccomp::install(kAllowAll, false, &listener).ok() &&
        may_receive_calls())
      write_all(fd, "y");
  });
  to_parent = {};
  const bool can = !read_up_to(answer.get(), 1, "the observer").empty();
  reap(pid);
  return can;
}

}  // namespace

void name_violations(const Policy& policy, run::Services& services) {
  if (policy.penalty == Penalty::kill && can_have_listener()) services.push_back(std::make_unique<Sentry>());
}

void Sentry::prepare(const Policy& /*policy*/, Target& target, const run::Warn& /*warn*/) {
  target.observation = {.sees_errors = false};
}

bool Sentry::open(const Plan& plan) {
  dismiss();
  listener_.reset();
  plan_ = &plan;
  std::tie(own_end_, programs_end_) = make_socket_pair(SOCK_SEQPACKET);
  return true;
}

void Sentry::begin() {
  programs_end_ = {};
  receive_listener(plan_->process(), std::exchange(own_end_, {}), listener_);
  if (!listener_) return;
  const pid_t pid = run::start_helper_process("sbx-observer", {listener_->fd()}, [this, supervisor = getpid()] {
    // On older kernels it would wait for ever.
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == supervisor) listener_->serve_until_evaded();
  });
  helper_ = Fd(kernel::call(SYS_pidfd_open, pid, 0));
  require(check(helper_.get(), "watch the observer"));
  helper_has_ended_ = false;
}

void Sentry::finish(run::Outcome& outcome) {
  dismiss();
  if (listener_) listener_->blame(outcome);
}

void Sentry::dismiss() {
  const Fd helper = std::exchange(helper_, {});
  siginfo_t ignored{};
  if (helper.valid() && kernel::call(SYS_pidfd_send_signal, helper.get(), SIGKILL, nullptr, 0) == 0)
    kernel::call(SYS_waitid, 3 /* P_PIDFD */, helper.get(), &ignored, WEXITED, nullptr);
}

}  // namespace sbx::observe
