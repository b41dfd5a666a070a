// The process between the supervisor and the programs; pid 1 if there is a pid namespace. It builds the views, starts
// the programs, reaps, keeps the time, and ends the sandbox if the supervisor dies.
#pragma once

#include <span>

#include "child/launch.hpp"
#include "child/namespace_helper.hpp"
#include "run/channel.hpp"
#include "run/service.hpp"
#include "run/signals.hpp"

namespace sbx::run {

struct InitSetup {
  const SandboxPlan& plan;
  child::Launch& launch;  // with the first program
  const SignalQueue& signals;
  const Channel& channel;
  int lifeline;           // ends when the supervisor does
  int proc;               // for finding descendants without a pid namespace
  std::span<char> title;  // the memory behind /proc/PID/cmdline
  std::span<Service* const> services;
  const child::NamespaceHelper* helper;  // if it has the network namespace, which the init is not in yet
  bool is_moved;                         // the supervisor moves it to another processor, and then says `start`
};

[[noreturn]] void run_init(const InitSetup& setup);

}  // namespace sbx::run
