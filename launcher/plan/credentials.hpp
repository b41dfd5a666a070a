// Who the program runs as, and within which limits.
#pragma once

#include "plan/plan.hpp"

namespace sbx {

std::optional<Account> account_to_become(const Policy& policy, const Host& host, Findings& findings);

uint64_t capabilities_to_keep(const Policy& policy, const Host& host, const Namespaces& namespaces, Findings& findings);

std::vector<ResourceLimit> resource_limits(const Policy& policy, const Host& host, const SandboxPlan& sandbox,
                                           Findings& findings);

// Whether a user namespace would make the kernel count the sandbox's processes apart from the user's others.
bool can_count_processes(const Host& host);

// The kernel's number for a limit. The timeout has none.
std::optional<int> resource_of(Limit limit);

}  // namespace sbx
