// Confines the calling process.
#pragma once

#include "api/spawner.hpp"

namespace sbx::api {

void enter(const Policy& policy, const Warn& warn);

// In two steps, for pledge(), which adjusts the plan in between and leaves capabilities alone.
Plan plan_to_enter(const Policy& policy, bool drops_privileges);
void enter_plan(const Plan& plan);

}  // namespace sbx::api
