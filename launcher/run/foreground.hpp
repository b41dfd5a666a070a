// A program that is a shell takes the terminal for a process group of its own. The shell outside knows only the
// supervisor's group, and a group outside the pid namespace cannot be named from within.
#pragma once

#include <sys/types.h>

namespace sbx::run {

// 0 without a terminal.
pid_t foreground_group();

// After `fg`: if the terminal is this group's, passes it on to the one that had it.
void pass_terminal_to(pid_t group);

// Takes the terminal back from a group that no longer exists.
void reclaim_terminal();

}  // namespace sbx::run
