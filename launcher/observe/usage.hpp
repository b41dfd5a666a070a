// What a run used.
#pragma once

#include <map>
#include <set>
#include <string>

#include "policy/policy.hpp"
#include "util/path.hpp"

namespace sbx::observe {

using PathUses = std::map<std::string, Permissions, PathOrder>;

struct Usage {
  Promises promises;
  kernel::SyscallSet calls;  // those that no promise allows
  PathUses paths;
  std::set<std::string, PathOrder> created;
  Ports connected;
  Ports bound;
  uint64_t capabilities = 0;
};

}  // namespace sbx::observe
