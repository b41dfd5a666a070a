// A plan in words: what is allowed, what enforces it on this host, and what is not covered.
#pragma once

#include <string>

#include "plan/plan.hpp"

namespace sbx {

// Safe for a terminal.
std::string describe(const Policy& policy, const Host& host, const Plan& plan);

}  // namespace sbx
