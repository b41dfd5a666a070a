// The kernel ignores Ctrl-Z for a process group that has no parent in its session. So on a terminal the program of an
// `exec` gets one: a session leader that passes signals on, and stops and ends as the program does.
#pragma once

#include <sys/types.h>

namespace sbx::control {

// To be called by a session leader with all signals blocked. Returns in a child that has the terminal, with the
// monitor's pid.
pid_t leave_monitor_behind(int terminal);

// From its parent.
void tell_monitor(pid_t monitor, int signal, bool to_group);

}  // namespace sbx::control
