#pragma once

#include <sys/signalfd.h>

#include <algorithm>
#include <csignal>
#include <optional>

#include "base/status.hpp"
#include "kernel/fd.hpp"

namespace sbx::run {

// Blocks every signal, so that they can be read like messages. A child that inherits it reads its own.
class SignalQueue {
 public:
  SignalQueue();

  int fd() const { return fd_.get(); }
  std::optional<signalfd_siginfo> next() const;

  // Puts back what the process had before: for the program, or for another attempt.
  void restore() const;

 private:
  uint64_t usual_mask_ = 0;
  struct sigaction usual_child_action_ {};
  Fd fd_;
};

inline constexpr int kTerminalStops[] = {SIGTSTP, SIGTTIN, SIGTTOU};
inline bool is_terminal_stop(int signal) { return std::ranges::count(kTerminalStops, signal) != 0; }

// A child that is stopped before its exec leaves its parent suspended, and nobody learns of it. So it catches the
// terminal's stop signals until then. The parent, whose memory it shares, can ask which ones came.
void catch_stops_until_exec();
bool was_caught_before_exec(int signal);

// While this is on, the calling process is continued whenever the descriptor becomes readable.
void wake_when_readable(int fd, bool on);
inline bool is_wake_up(const signalfd_siginfo& signal) {
  return signal.ssi_signo == SIGCONT && signal.ssi_code > 0 && signal.ssi_code != SI_KERNEL;
}

// SIGKILL would leave a supervisor no time to reap the sandbox, and to say what that has used. Returns a negated errno.
long ask_supervisor_to_kill(int pidfd);
bool is_request_to_kill(const signalfd_siginfo& signal);

// Wakes a supervisor that has stopped along with its program, for as long as it has work. The program stays stopped.
long knock(int pidfd);
bool is_knock(const signalfd_siginfo& signal);

bool is_stopped(pid_t child);

// A SIGSTOP to the launcher's group stops its helpers too, and a knock continues only the launcher.
void continue_if_stopped(pid_t child);

// Lets a blocked signal have its default effect on this process.
void take_default_action(int signal);

}  // namespace sbx::run
