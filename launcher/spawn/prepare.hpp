#pragma once

#include "plan/plan.hpp"

namespace sbx {

// A plan that is ready to run, with its shortfalls refused or turned into warnings. It probes `host` further only
// where the outcome would change the plan.
Plan prepare_plan(const Policy& policy, Host& host, const Target& target);

// All that a launch changes on the host: what --rw asks for, and parts of kept overlays.
void create_directories(const Plan& plan);

void create_directories(const std::vector<std::string>& paths, const std::optional<Account>& owner);

}  // namespace sbx
