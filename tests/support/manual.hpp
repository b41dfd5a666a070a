#pragma once

#include <string>
#include <string_view>

#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx::testing {

inline std::string source_file(const std::string& path) { return read_small_file(SBX_SOURCE_DIR "/" + path).value(); }

// The fenced block of a page whose opening line ends in this name.
inline std::string example_in(const std::string& page, std::string_view name) {
  const std::string text = source_file(page);
  for (size_t fence = text.find("\n```"); fence != std::string::npos; fence = text.find("\n```", fence + 1)) {
    const size_t start = text.find('\n', fence + 1) + 1;
    if (text.substr(fence, start - fence).ends_with(text_of(" {}\n", name)))
      return text.substr(start, text.find("```", start) - start);
  }
  fail("{} has no example called {}", page, name);
}

}  // namespace sbx::testing
