#pragma once

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "run/run.hpp"

namespace sbx::cli {

// For a command that this process is to become, or to supervise.
inline run::Options launch_options(std::vector<std::string> command, run::Services services) {
  return {.way = Way::command,
          .target = {std::move(command), Environment::of_this_process()},
          .warn = print_warning,
          .services = std::move(services),
          .title = own_arguments()};
}

void hint_at_pending_changes(const Policy& policy, const std::string& project);

// Of those that ask to observe, record or name the launch.
std::optional<std::string_view> first_watching_flag(const Arguments& arguments);

// The arguments say how it is to be watched.
[[noreturn]] void launch(Policy&& policy, std::vector<std::string> command, const Arguments& arguments);

}  // namespace sbx::cli
