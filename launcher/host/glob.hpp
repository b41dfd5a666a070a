#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/machine.hpp"

namespace sbx {

// The paths beneath `base` that a relative pattern matches. `*` is part of one name and `**` any number of directories;
// as in a shell, neither matches a leading dot, and `**` follows no symlink.
//
// A directory that has to be listed, and cannot be, is returned itself: matches may lie in it.
std::vector<std::string> expand_pattern(const Machine& machine, const std::string& base, std::string_view pattern);

// For rules that give: only what certainly matches, through no link beneath `base`.
std::vector<std::string> certain_matches(const Machine& machine, const std::string& base, std::string_view pattern);

// The same for one name of a pattern.
bool matches_entry(std::string_view pattern, std::string_view name);

}  // namespace sbx
