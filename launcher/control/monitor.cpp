#include "control/monitor.hpp"

#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "child/descriptors.hpp"
#include "child/process_setup.hpp"
#include "kernel/signal_mask.hpp"
#include "run/outcome.hpp"
#include "util/error.hpp"

namespace sbx::control {
namespace {

[[noreturn]] void monitor(pid_t program) {
  prctl(PR_SET_NAME, "sbx-monitor");
  for (int stream = 0; stream <= 2; ++stream) close(stream);
  static_cast<void>(child::close_all_but({}));
  for (;;) {
    siginfo_t got{};
    kernel::call(SYS_rt_sigtimedwait, &kernel::kEverySignal, &got, nullptr, sizeof kernel::kEverySignal);
    // What is sent to all of the sandbox reaches the program by itself.
    const bool is_hang_up = got.si_code == SI_KERNEL;
    if (is_hang_up || (got.si_code == SI_QUEUE && got.si_pid == getppid()))
      kill(is_hang_up || got.si_int != 0 ? -program : program, got.si_signo);
    for (int status = 0; waitpid(program, &status, WNOHANG | WUNTRACED) > 0;) {
      if (!WIFSTOPPED(status)) run::exit_like(run::Outcome::from_wait_status(status));
      kill(getpid(), SIGSTOP);
    }
  }
}

}  // namespace

pid_t leave_monitor_behind(int terminal) {
  const pid_t self = getpid();
  require(ioctl(terminal, TIOCSCTTY, 0), "take the terminal");
  require(child::die_with(getppid()));
  const long pid = kernel::call(SYS_clone, SIGCHLD, 0, 0, 0, 0);
  require(check(pid, "start the program"));
  setpgid(static_cast<pid_t>(pid), 0);  // both do it, as either may come first
  if (pid > 0) monitor(static_cast<pid_t>(pid));
  require(tcsetpgrp(terminal, getpid()), "take the terminal");
  return self;
}

void tell_monitor(pid_t monitor, int signal, bool to_group) {
  sigqueue(monitor, signal, {.sival_int = to_group ? 1 : 0});
}

}  // namespace sbx::control
