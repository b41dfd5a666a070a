// The environment and the descriptors that a program gets.
#pragma once

#include "host/machine.hpp"
#include "plan/process_plan.hpp"

namespace sbx {

// In these a process manager names the process that it has started.
inline constexpr std::string_view kPidVariables[] = {"LISTEN_PID", "WATCHDOG_PID", "SYSTEMD_EXEC_PID"};

// Without the arguments. `directory` is where the program starts, if the plan moves it.
Invocation invocation_for(const Policy& policy, const Target& target, const std::optional<std::string>& directory,
                          const Machine& machine);

// Keeps $PWD true.
void set_working_directory(Environment& environment, const std::optional<std::string>& directory);

// Those above 2 that an argument names as /dev/fd/N, as a shell's <(…) does.
std::set<int> descriptors_named_in(std::span<const std::string> command);

// The descriptors above 2 that stay open, sorted. Unless the target lists them, they are the policy's, those of socket
// activation, and those that the command names.
std::vector<int> descriptors_to_keep(const Policy& policy, const Target& target, const Machine& machine);

}  // namespace sbx
