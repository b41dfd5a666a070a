#pragma once

#if __has_include(<fmt/base.h>)
#include <fmt/base.h>
#else
#include <fmt/core.h>
#endif

#include <string>

namespace sbx {

// Out of line, so that fmt's engine is compiled once.
std::string format_erased(fmt::string_view pattern, fmt::format_args args);

template <typename... Args>
std::string text_of(fmt::format_string<Args...> pattern, Args&&... args) {
#if FMT_VERSION >= 100000
  return format_erased(pattern.get(), fmt::make_format_args(args...));
#else
  return format_erased(pattern, fmt::make_format_args(args...));
#endif
}

}  // namespace sbx
