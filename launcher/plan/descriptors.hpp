#pragma once

#include <string>
#include <vector>

#include "policy/policy.hpp"
#include "util/environment.hpp"

namespace sbx {

// The descriptors above 2 that stay open, sorted: the policy's, those of socket activation, and those that an
// argument names as /dev/fd/N.
std::vector<int> descriptors_to_keep(const Policy& policy, const std::vector<std::string>& command,
                                     const Environment& environment);

}  // namespace sbx
