// What to change so that something is allowed.
#pragma once

#include <map>
#include <set>
#include <string>

#include "confine/confinement.hpp"

namespace sbx::query {

struct Remedy {
  Promises promises;
  std::map<std::string, Permissions> paths;
  std::set<std::string> flags;  // others, quoted already
  std::string advice;           // where no flag can be added to do it
  kernel::SyscallSet calls;     // that no promise allows

  Remedy& operator|=(const Remedy& other);

  // Ready for a shell.
  std::string as_flags() const;
};

}  // namespace sbx::query
