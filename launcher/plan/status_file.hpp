// Tells a program that it is in a sandbox, and what its user can do about a refusal. The supervisor appends to it.
#pragma once

#include "plan/path_rules.hpp"

namespace sbx {

inline constexpr const char* kStatusFile = "/.sbx/status";

// Only a private root has a place for it. It is for agents, which need a network, so a launch without one does not pay.
void add_status_file(const Policy& policy, const Target& target, const Machine& machine, PathRules& rules,
                     Layout& layout);

}  // namespace sbx
