#include "run/signals.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include "kernel/signal_mask.hpp"
#include "util/error.hpp"

namespace sbx::run {
namespace {

using kernel::change_mask;
using kernel::kEverySignal;

// A real-time signal is queued, so no other can swallow it. The value tells it from one that is meant for the program.
constexpr int kCarrier = 64;
constexpr int kKillRequest = 0x7362784b;
constexpr int kKnock = 0x73627857;

volatile sig_atomic_t caught[NSIG];

long queue_signal(int pidfd, int signal, int value) {
  siginfo_t info{};
  info.si_signo = signal;
  info.si_code = SI_QUEUE;
  info.si_int = value;
  return kernel::call(SYS_pidfd_send_signal, pidfd, signal, &info, 0);
}

bool is_queued(const signalfd_siginfo& got, int signal, int value) {
  return static_cast<int>(got.ssi_signo) == signal && got.ssi_code == SI_QUEUE && got.ssi_int == value;
}

}  // namespace

SignalQueue::SignalQueue()
    : fd_(kernel::call(SYS_signalfd4, -1, &kEverySignal, sizeof kEverySignal, SFD_CLOEXEC | SFD_NONBLOCK)) {
  require(check(fd_.get(), "make a signal queue"));
  change_mask(SIG_SETMASK, kEverySignal, &usual_mask_);
  // If SIGCHLD is ignored, children leave no status.
  const struct sigaction plain {};
  sigaction(SIGCHLD, &plain, &usual_child_action_);
}

std::optional<signalfd_siginfo> SignalQueue::next() const {
  signalfd_siginfo signal{};
  return read(fd_.get(), &signal, sizeof signal) == sizeof signal ? std::optional(signal) : std::nullopt;
}

void SignalQueue::restore() const {
  sigaction(SIGCHLD, &usual_child_action_, nullptr);
  change_mask(SIG_SETMASK, usual_mask_);
}

void catch_stops_until_exec() {
  struct sigaction catching {};
  catching.sa_handler = [](int signal) { caught[signal] = 1; };
  catching.sa_flags = SA_RESTART;
  for (const int signal : kTerminalStops) {
    struct sigaction usual {};
    if (sigaction(signal, nullptr, &usual) == 0 && usual.sa_handler == SIG_DFL) sigaction(signal, &catching, nullptr);
  }
}

bool was_caught_before_exec(int signal) { return caught[signal] != 0; }

void wake_when_readable(int fd, bool on) {
  fcntl(fd, F_SETSIG, SIGCONT);
  fcntl(fd, F_SETOWN, getpid());
  fcntl(fd, F_SETFL, on ? O_ASYNC : 0);
}

long ask_supervisor_to_kill(int pidfd) {
  const long result = queue_signal(pidfd, kCarrier, kKillRequest);
  return result < 0 ? result : kernel::call(SYS_pidfd_send_signal, pidfd, SIGCONT, nullptr, 0);
}

bool is_request_to_kill(const signalfd_siginfo& signal) { return is_queued(signal, kCarrier, kKillRequest); }

long knock(int pidfd) { return queue_signal(pidfd, SIGCONT, kKnock); }

bool is_knock(const signalfd_siginfo& signal) { return is_queued(signal, SIGCONT, kKnock); }

bool is_stopped(pid_t child) {
  siginfo_t state{};
  return child > 0 && waitid(P_PID, static_cast<id_t>(child), &state, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
         state.si_pid != 0;
}

void continue_if_stopped(pid_t child) {
  if (is_stopped(child)) kill(child, SIGCONT);
}

void take_default_action(int signal) {
  const uint64_t only = uint64_t{1} << (signal - 1);
  std::signal(signal, SIG_DFL);
  kill(getpid(), signal);
  change_mask(SIG_UNBLOCK, only);
  change_mask(SIG_BLOCK, only);
}

}  // namespace sbx::run
