// The process between the supervisor and the program. It builds the views, starts the program, reaps, keeps the time,
// and ends the sandbox if the supervisor dies.
#pragma once

#include <span>

#include "child/launch.hpp"
#include "spawn/attendant.hpp"
#include "supervise/signals.hpp"

namespace sbx::supervise {

struct KeeperSetup {
  const Plan& plan;
  child::Launch& launch;
  const SignalQueue& signals;
  int socket;                 // to the supervisor
  int lifeline;               // ends when the supervisor does
  int proc;                   // for finding descendants without a pid namespace
  std::span<const int> held;  // locks, which must last as long as any process of the sandbox
  std::span<char> title;      // the memory behind /proc/PID/cmdline
  std::span<Attendant* const> attendants;
};

[[noreturn]] void run_keeper(const KeeperSetup& setup);

}  // namespace sbx::supervise
