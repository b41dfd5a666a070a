#pragma once

#include <optional>
#include <string>

#include "box/store.hpp"
#include "cli/commands.hpp"

namespace sbx::cli {

inline std::optional<std::string> chosen_box(const Arguments& arguments) {
  return std::optional<std::string>(arguments.value("-s"));
}

}  // namespace sbx::cli
