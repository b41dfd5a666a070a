// `exec`, from the caller's side. This process stands in for the program, as a supervisor does for the first one.
#pragma once

#include "control/client.hpp"
#include "run/service.hpp"

namespace sbx::control {

// An empty command means a shell. It takes over the signals, and standard input and output.
run::Outcome run_inside(Client& sandbox, std::vector<std::string> command, const run::Warn& warn);

}  // namespace sbx::control
