#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sbx {

struct Profile {
  std::string name;
  std::string file;       // empty if it is built in
  std::string_view text;  // if it is built in
};

std::optional<std::string_view> builtin_profile(std::string_view name);

// The names that were built in at release 0.1.0 cannot be shadowed. Then come the user's directory and the system's,
// and last the built-in names that were added since, so that an upgrade never replaces a user's profile.
Profile find_profile(std::string_view name);
std::vector<Profile> all_profiles();

}  // namespace sbx
