// Patches in git's format.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace sbx::changes {

struct FileVersion {
  mode_t mode = 0;                     // 0 if the file is not there
  std::optional<std::string> content;  // absent if it is too large, or has none
};

struct Patch {
  std::string text;
  bool is_complete = true;  // it carries the file's content
};

// What follows the header in a binary patch, if that can be had.
using Encoder = std::function<std::optional<std::string>(const FileVersion& old, const FileVersion& now)>;

// A binary file is named in lines that `git apply` passes over, and text with control characters is shown there with
// them escaped. Only `encode` can make either part of the patch.
Patch patch_for(std::string_view path, const FileVersion& old, const FileVersion& now, const Encoder& encode = {});

// How many lines are added and removed. Nothing for a binary file.
std::optional<std::pair<size_t, size_t>> count_lines(const FileVersion& old, const FileVersion& now);

// The hunks alone.
std::string hunks_between(std::string_view old, std::string_view now);

}  // namespace sbx::changes
