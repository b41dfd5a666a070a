// What every fuzz target shares. A target defines `feed`; a clear error is a fine outcome, and anything else is a
// finding.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "util/error.hpp"

namespace sbx::fuzz {

void feed(std::string_view input);

inline void expect(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "this does not hold: %s\n", property);
  std::abort();
}

// For what sbx has written itself, which it must be able to read.
template <typename Action>
auto without_error(Action action) {
  try {
    return action();
  } catch (const Error& error) {
    std::fprintf(stderr, "sbx refuses its own output: %s\n", error.what());
    std::abort();
  }
}

}  // namespace sbx::fuzz
