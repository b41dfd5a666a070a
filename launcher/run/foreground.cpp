#include "run/foreground.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "kernel/fd.hpp"

namespace sbx::run {
namespace {

Fd controlling_terminal() { return open_path("/dev/tty", O_RDWR | O_NONBLOCK); }

}  // namespace

pid_t foreground_group() {
  const Fd terminal = controlling_terminal();
  return terminal.valid() ? std::max(tcgetpgrp(terminal.get()), 0) : 0;
}

void pass_terminal_to(pid_t group) {
  if (group != 0 && foreground_group() == getpgrp()) tcsetpgrp(controlling_terminal().get(), group);
}

void reclaim_terminal() {
  const pid_t group = foreground_group();
  if (group > 1 && kill(-group, 0) != 0 && errno == ESRCH) tcsetpgrp(controlling_terminal().get(), getpgrp());
}

}  // namespace sbx::run
