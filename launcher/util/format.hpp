#pragma once

#include <fmt/core.h>

#include <string>

namespace sbx {

// Out of line, so that fmt's engine is compiled once.
std::string format_erased(fmt::string_view pattern, fmt::format_args args);

template <typename... Args>
std::string text_of(fmt::format_string<Args...> pattern, Args&&... args) {
  return format_erased(fmt::string_view(pattern), fmt::make_format_args(args...));
}

}  // namespace sbx
