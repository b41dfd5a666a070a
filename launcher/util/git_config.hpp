// Git's configuration files as text. Git itself is not run: it would follow their includes, and may be missing.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sbx {

struct GitSetting {
  std::string key;    // section.subsection.name; only the subsection keeps its case
  std::string value;  // "true" if it has none
  size_t begin = 0;   // where it stands in the text
  size_t end = 0;
  size_t header = 0;  // where its section's header begins
};

// Nothing if git would refuse the text.
std::optional<std::vector<GitSetting>> parse_git_config(std::string_view text);

std::vector<std::string> values_of(const std::vector<GitSetting>& settings, std::string_view key);

// The text with just these values for the key, and all else as it was. The text has to be valid.
std::string with_git_setting(std::string text, const std::string& key, const std::vector<std::string>& values);

}  // namespace sbx
