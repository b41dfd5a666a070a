#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "host/local.hpp"
#include "util/environment.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::testing {

// A virtual machine has the few files that it needs in another place.
inline std::string source_file(const std::string& path) {
  return read_small_file(variable("SBX_TEST_SOURCE").value_or(SBX_SOURCE_DIR) + '/' + path).value();
}

// A fenced block. Its opening line has the language, and may have a file's name.
struct Example {
  std::string language;
  std::string name;
  std::string text;
};

inline std::vector<Example> examples_in(const std::string& page) {
  const std::string text = source_file(page);
  std::vector<Example> examples;
  bool inside = false;
  for (std::string_view line : split(text, "\n", true)) {
    if (!take_prefix(line, "```")) {
      if (inside) examples.back().text.append(line).append(1, '\n');
    } else if ((inside = !inside)) {
      const std::string language(take_field(line, " "));
      examples.push_back({language, std::string(line)});
    }
  }
  return examples;
}

inline std::string example_in(const std::string& page, std::string_view name) {
  for (const Example& example : examples_in(page)) {
    if (example.name == name) return example.text;
  }
  fail("{} has no example called {}", page, name);
}

}  // namespace sbx::testing
