#include "run/outcome.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/exit_status.hpp"
#include "run/signals.hpp"

namespace sbx::run {

Outcome Outcome::from_wait_status(int wait_status) {
  if (WIFSIGNALED(wait_status)) return {.end = End::signal, .signal = WTERMSIG(wait_status)};
  return {.end = End::exit, .status = WEXITSTATUS(wait_status)};
}

int Outcome::exit_status() const {
  if (end == End::timeout) return kExitTimeout;
  return end == End::signal ? 128 + signal : status;
}

void exit_like(const Outcome& outcome) {
  if (outcome.end == Outcome::End::signal) {
    prctl(PR_SET_DUMPABLE, 0);  // a core of the supervisor could replace the program's
    take_default_action(outcome.signal);
  }
  kernel::exit_process(outcome.exit_status());
}

}  // namespace sbx::run
