#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace sbx {

// A plan that is ready to run, with its shortfalls refused or turned into warnings. It probes `host` further only
// where the outcome would change the plan.
Plan prepare_plan(const Policy& policy, Host& host, const std::vector<std::string>& command);

// The one change that a launch makes to the host, and only where --rw asks for it.
void create_granted_directories(const Plan& plan);

}  // namespace sbx
