// Which of the settings that a sandbox has given a repository the host's git can take, and run nothing by it.
#pragma once

#include <string>
#include <vector>

#include "util/git_config.hpp"

namespace sbx::run {

// Git fetches from such a server, and runs nothing of it. A local path would have its hooks run by a push.
bool is_servers_address(std::string_view url);

// `git init` writes these for itself.
bool comes_with_a_repository(std::string_view key);

// In the order in which `after` has them, and then those that it has lost.
std::vector<std::string> changed_keys(const std::vector<GitSetting>& before, const std::vector<GitSetting>& after);

struct CarriedSettings {
  std::string text;                   // for the host's file
  std::vector<std::string> added;     // new remotes and submodules, in words
  std::vector<std::string> left_out;  // keys
};

// The sandbox has made `after` of `before`, and the host has `hosts` by now. All three are valid.
CarriedSettings carry_settings(const std::string& before, const std::string& after, const std::string& hosts);

}  // namespace sbx::run
