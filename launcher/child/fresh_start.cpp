#include "child/fresh_start.hpp"

#include <algorithm>
#include <csignal>

#include "kernel/fd.hpp"
#include "kernel/signal_mask.hpp"

namespace sbx::child {
using kernel::call;
using kernel::change_mask;

// By way of higher numbers, because one's target may be another's source.
Status redirect(std::span<Redirection> redirections) {
  int highest = 2;
  for (const auto& [from, to] : redirections) highest = std::max({highest, from, to});
  for (auto& [from, to] : redirections) {
    from = static_cast<int>(call(SYS_fcntl, from, F_DUPFD_CLOEXEC, highest + 1L));
    SBX_TRY(check(from, "pass on a descriptor"));
  }
  for (const auto& [from, to] : redirections) SBX_TRY(check(call(SYS_dup3, from, to, 0), "pass on a descriptor"));
  return {};
}

void silence_streams() {
  const Fd null = open_path("/dev/null", O_RDWR);
  for (int stream = 0; stream <= 2 && null.get() > 2; ++stream) call(SYS_dup3, null.get(), stream, 0);
}

void reset_signal_actions() {
  constexpr uint64_t kDefaultAction[4] = {};  // the kernel's struct sigaction
  for (int signal = 1; signal < NSIG; ++signal)
    call(SYS_rt_sigaction, signal, &kDefaultAction[0], nullptr, sizeof(uint64_t));
}

void unblock_signals() { change_mask(SIG_SETMASK, 0); }

void reset_signals() {
  reset_signal_actions();
  unblock_signals();
}

SignalsBlocked::SignalsBlocked() { change_mask(SIG_SETMASK, kernel::kEverySignal, &previous_); }

SignalsBlocked::~SignalsBlocked() { change_mask(SIG_SETMASK, previous_); }

}  // namespace sbx::child
