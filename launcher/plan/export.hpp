// A policy for libsbinject.so alone, without the launcher.
#pragma once

#include <string>
#include <vector>

#include "host/machine.hpp"
#include "policy/policy.hpp"

namespace sbx {

struct Export {
  std::string preload;
  std::string policy;
  std::vector<std::string> directories_to_create;
  std::vector<std::string> warnings;
};

// Throws for what only the launcher can enforce, and for a program, if one is given, that would not load the library.
Export export_policy(const Policy& policy, const Machine& machine, const std::optional<Program>& program);

}  // namespace sbx
