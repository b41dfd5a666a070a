#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sbx {

// The paths beneath `base` that a relative pattern matches. `*` is part of one name and `**` any number of directories;
// as in a shell, neither matches a leading dot, and `**` follows no symlink.
//
// A directory that has to be listed, and cannot be, is returned itself: matches may lie in it.
std::vector<std::string> expand_pattern(const std::string& base, std::string_view pattern);

}  // namespace sbx
