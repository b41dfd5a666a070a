#pragma once

#include <optional>
#include <string>

#include "box/store.hpp"
#include "cli/commands.hpp"
#include "util/path.hpp"

namespace sbx::cli {

inline std::optional<std::string> chosen_box(const Arguments& arguments) {
  return std::optional<std::string>(arguments.value("-s"));
}

inline std::optional<std::string> find_enclosing_grant(const box::Box& box, std::string_view path) {
  for (const auto& [project, writable] : box.projects) {
    if (is_within(path, project)) return project;
  }
  return std::nullopt;
}

}  // namespace sbx::cli
