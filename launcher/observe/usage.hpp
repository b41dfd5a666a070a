// What a run used.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "policy/policy.hpp"
#include "util/path.hpp"

namespace sbx::observe {

using PathUses = std::map<std::string, Permissions, PathOrder>;

struct Usage {
  bool is_whole = true;  // a log has only what was denied
  Promises promises;
  kernel::SyscallSet calls;  // those that no promise allows
  bool system = false;
  PathUses paths;
  std::set<std::string> writable;
  std::set<std::string> left_out;             // changes that the program does well without
  std::set<std::string, PathOrder> withheld;  // too risky, so no rule may come to cover them
  std::set<std::string> hosts;
  std::set<std::string, PathOrder> created;
  Ports connected;
  Ports bound;
  uint64_t capabilities = 0;

  std::shared_ptr<Usage> serving;  // of the processes that had begun to accept, from then on
  bool lacks_landlock = false;     // they had threads, which this kernel cannot give path rules
  bool evades_injector = false;    // a process accepted without it
};

}  // namespace sbx::observe
