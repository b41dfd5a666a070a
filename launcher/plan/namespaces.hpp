// Whether a sandbox's namespaces need a user namespace to own them.
#pragma once

#include "host/host.hpp"
#include "plan/sandbox_plan.hpp"
#include "policy/policy.hpp"

namespace sbx {

bool can_mount_unaided(const Host& host);

bool needs_user_namespace(const Policy& policy, const Host& host);

// Those of `flags`, and a user namespace if they or the policy need one.
Namespaces namespaces_for(int flags, const Policy& policy, const Host& host);

}  // namespace sbx
