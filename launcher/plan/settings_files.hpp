// Splits a file of settings into pieces that can be left out one by one, and puts the rest together again.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/home_rules.hpp"

namespace sbx {

using KeyPath = std::vector<std::string>;

struct SettingsPiece {
  KeyPath keys;
  std::string text;    // whole lines, without comments
  std::string value;   // empty for a header
  std::string nested;  // the part that may hold settings of its own, which are not told apart
};

// For the formats made of lines. Each reader knows what people write in such files, and throws, naming the line, for
// anything that it cannot be sure of.
std::vector<SettingsPiece> split_settings(FileFormat format, std::string_view text);

std::string join_settings(FileFormat format, const std::vector<SettingsPiece>& pieces);

std::string_view unquoted(std::string_view text);

}  // namespace sbx
