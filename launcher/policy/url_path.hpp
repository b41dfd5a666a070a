// The path of a URL. Servers differ in how they read one, so a rule has to hold in each of their ways.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sbx {

// Again and again, as a chain of servers might.
std::string fully_decoded(std::string_view text);

// What keeps it from meaning one resource, if anything does. It completes "the path has".
std::optional<std::string_view> ambiguity_in_path(std::string_view path, bool minds_empty_segments = true);

// `*` stands for one segment or part of one, and `**` for any number of them.
bool path_matches(std::string_view pattern, std::string_view path);

}  // namespace sbx
