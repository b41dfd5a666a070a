// Patches in git's format.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

namespace sbx::changes {

struct FileVersion {
  mode_t mode = 0;                     // 0 if the file is not there
  std::optional<std::string> content;  // absent if it is too large, or has none
};

// What a patch cannot carry is named in lines that `git apply` passes over: a binary file, and text with control
// characters, which is shown with them escaped.
std::string patch_for(std::string_view path, const FileVersion& old, const FileVersion& now);

// The hunks alone.
std::string hunks_between(std::string_view old, std::string_view now);

}  // namespace sbx::changes
