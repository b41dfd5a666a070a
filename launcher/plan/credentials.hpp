// Who the program runs as.
#pragma once

#include "plan/plan.hpp"

namespace sbx {

std::optional<Account> account_to_become(const Policy& policy, const Host& host, Findings& findings);

uint64_t capabilities_to_keep(const Policy& policy, const Host& host, const Namespaces& namespaces, Findings& findings);

// For a program that takes on this account, while its supervisor does not.
void check_right_to_signal(const Account& account, const Host& host, const SandboxPlan& sandbox, Findings& findings);

}  // namespace sbx
