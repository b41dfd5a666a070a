// Who the program runs as, and within which limits.
#pragma once

#include "plan/plan.hpp"

namespace sbx {

// Comes first, because the sandbox's own files belong to the user that it switches to.
void plan_identity(const Policy& policy, const Host& host, Plan& plan);

// These two depend on the namespaces.
void plan_capabilities(const Policy& policy, const Host& host, Plan& plan);
void plan_limits(const Policy& policy, const Host& host, Plan& plan);

// Whether a user namespace would make the kernel count the sandbox's processes apart from the user's others.
bool can_count_processes(const Host& host);

}  // namespace sbx
