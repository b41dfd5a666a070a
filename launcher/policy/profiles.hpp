#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sbx {

struct Profile {
  std::string name;
  std::string file;       // empty if it is built in
  std::string_view text;  // if it is built in
};

// Built-in names come first and cannot be shadowed; then the user's directory, then the system's.
Profile find_profile(std::string_view name);
std::vector<Profile> all_profiles();

}  // namespace sbx
