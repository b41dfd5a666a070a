// What policies/files.json says of a path.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sbx::query {

// Whether programs only try this, and do well without it.
bool is_probed(std::string_view path, bool changes_it);
bool is_optional_library(std::string_view path);

// Without it a program works, but differently.
bool is_cosmetic(std::string_view path);

// For a compiled copy in a cache, the file that it was made from.
std::optional<std::string> source_of_cached(std::string_view path);

bool is_named_like_credentials(std::string_view path);
// Those of them that have a fixed place. A last name may be a pattern.
std::vector<std::string> places_of_system_credentials();

bool is_way_out(std::string_view socket);

// Whether what is written here will run outside the sandbox; and such places, relative to the home.
bool is_obeyed(std::string_view path);
std::vector<std::string> obeyed_in_home();

// The first known prefix that it has, if any.
std::string_view token_prefix_of(std::string_view token);

}  // namespace sbx::query
