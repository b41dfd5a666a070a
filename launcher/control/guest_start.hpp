// What a process of the zygote's does to become the program of an `exec`.
#pragma once

#include "plan/plan.hpp"
#include "run/zygote.hpp"

namespace sbx::control {

// The heritage has the order's socket, and the observer's if there is one. Packets go back through the first:
// one with the master of a pty that replaces the caller's, and one with the reason if no program comes of it.
[[noreturn]] void start_guest(const Policy& policy, const Plan& plan, run::Zygote::Heritage& heritage, bool has_monitor,
                              bool is_observed);

}  // namespace sbx::control
