// A plan in words: what is allowed, what enforces it on this host, and what is not covered.
#pragma once

#include <string>

#include "plan/plan.hpp"

namespace sbx::query {

// `obstacles` are what would stop a launch, besides the plan's unenforced rules. Safe for a terminal.
std::string describe(const Policy& policy, const Host& host, const Plan& plan, const std::vector<Error>& obstacles);

}  // namespace sbx::query
