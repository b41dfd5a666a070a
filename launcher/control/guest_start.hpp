// What a process of the zygote's does to become the program of an `exec`.
#pragma once

#include "plan/plan.hpp"
#include "run/zygote.hpp"

namespace sbx::control {

inline constexpr const char* kOnTerminal = "terminal";

// The heritage's socket brings one packet from the init: kOnTerminal or not, with the order's socket, and the
// observer's if there is one. Packets go back through the order's: one with the master of a pty that replaces the
// caller's, and one with the reason if no program comes of it.
//
// A spare is started before anybody has asked. It does what it can meanwhile, and soon gives up waiting.
[[noreturn]] void start_guest(const Policy& policy, const Plan& plan, run::Zygote::Heritage& heritage, bool is_spare);

}  // namespace sbx::control
