// What was asked for: all files and flags merged. Paths are absolute, but nothing has been looked up yet.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "confine/confinement.hpp"

namespace sbx {

inline constexpr uint64_t kPolicyVersion = 1;
inline constexpr size_t kMaxRules = 100'000;

// Where something was written, for messages: "p.json:7" or "--rw".
struct Origin {
  std::string label;
  bool is_flag = false;
};

struct PathEntry {
  std::string path;
  bool optional = false;
  Origin origin;
};

struct PathRule : PathEntry {
  Permissions permissions;
  bool create_if_missing = false;
};

enum class NetworkMode : uint8_t { host, none };

struct Policy {
  std::string description;

  std::optional<Promises> promises;
  Promises named_promises;  // those that were asked for, not merely left over from the full set
  kernel::SyscallSet allowed_calls;
  kernel::SyscallSet denied_calls;
  Penalty penalty = Penalty::eperm;

  std::optional<std::vector<PathRule>> paths;
  bool system = false;

  bool readonly_root = false;
  bool private_tmp = false;
  std::vector<PathEntry> writable;

  NetworkMode network = NetworkMode::host;
  std::optional<PathEntry> cwd;
  std::set<int> keep_fds;
  bool best_effort = false;

  bool has_path_rules() const { return paths || system; }

  void add_promises(Promises added) {
    promises = promises.value_or(Promises()) | added;
    named_promises |= added;
  }

  void deny_promises(Promises denied) {
    promises = promises.value_or(kAllPromises) - denied;
    named_promises -= denied;
  }

  void add_rule(PathRule rule) { (paths ? *paths : paths.emplace()).push_back(std::move(rule)); }
};

}  // namespace sbx
