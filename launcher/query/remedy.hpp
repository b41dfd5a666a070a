// Why something is denied, and what to change so that it is allowed.
#pragma once

#include <map>
#include <set>
#include <string>

#include "policy/policy.hpp"
#include "util/path.hpp"

namespace sbx::query {

// No flag reaches into `serving`, so these have to go in the file.
struct ServingAdditions {
  Promises promises;
  kernel::SyscallSet calls;
  bool system = false;
  std::map<std::string, Permissions, PathOrder> paths;

  // As a JSON object, or nothing.
  std::string as_keys() const;
};

struct Remedy {
  Promises promises;
  kernel::SyscallSet calls;  // that no promise allows
  bool system = false;
  std::map<std::string, Permissions, PathOrder> paths;
  std::set<std::string> writable;
  std::set<std::string> hosts;
  std::set<std::string> requests;
  std::set<std::string> pushes;
  Ports connect_ports;
  Ports bind_ports;
  ServingAdditions serving = ServingAdditions();

  std::string cause;        // the rule that decides
  std::string advice;       // where no flag can be added to do it
  std::string warning;      // what the flags would give away
  bool is_by_view = false;  // mounts or a namespace deny it, so an audit does too

  // Of the texts, the first one stays.
  Remedy& operator|=(const Remedy& other);

  // Ready for a shell.
  std::string as_flags() const;
  // The flags and what `serving` needs, or else the advice.
  std::string as_text() const;
  // "allow with FLAGS", and the advice.
  std::string as_sentence() const;

  // The policy as the flags would leave it.
  Policy applied_to(Policy policy) const;
};

}  // namespace sbx::query
