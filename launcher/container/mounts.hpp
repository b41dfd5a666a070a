// A policy's paths as a container's mounts.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.hpp"
#include "util/path.hpp"

namespace sbx::container {

struct Mount {
  std::string source;  // empty: a new file system in memory
  bool writable = false;
};

struct Files {
  std::map<std::string, Mount, PathOrder> mounts;  // by their place inside
  std::string working_directory;
  std::vector<std::string> directories_to_create;
  std::vector<std::string> git_redirections;  // see SandboxPlan
  std::vector<std::string> warnings;
};

Files files_for(const Policy& policy);

// For a rule that a container cannot keep, whatever best_effort says.
[[noreturn]] void refuse(std::string_view rule);

}  // namespace sbx::container
