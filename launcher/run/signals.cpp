#include "run/signals.hpp"

#include <unistd.h>

#include "kernel/signal_mask.hpp"
#include "util/error.hpp"

namespace sbx::run {
namespace {

using kernel::change_mask;
using kernel::kEverySignal;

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

void wake_when_readable(int fd, bool on) {
  fcntl(fd, F_SETSIG, SIGCONT);
  fcntl(fd, F_SETOWN, getpid());
  fcntl(fd, F_SETFL, on ? O_ASYNC : 0);
}

void take_default_action(int signal) {
  const uint64_t only = uint64_t{1} << (signal - 1);
  std::signal(signal, SIG_DFL);
  kill(getpid(), signal);
  change_mask(SIG_UNBLOCK, only);
  change_mask(SIG_BLOCK, only);
}

}  // namespace sbx::run
