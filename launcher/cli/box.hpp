#pragma once

#include <optional>
#include <string>

#include "box/store.hpp"
#include "cli/commands.hpp"

namespace sbx::cli {

inline std::optional<std::string> chosen_box(const Arguments& arguments) {
  return std::optional<std::string>(arguments.value("-s"));
}

// The box with the policy's options on this command line added to its own. Nothing is stored.
box::Box with_options(box::Box box, const Arguments& arguments);

// To look at, not to launch.
Policy policy_of_chosen_box(const Arguments& arguments);

}  // namespace sbx::cli
