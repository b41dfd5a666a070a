// Who the program runs as.
#pragma once

#include "plan/plan.hpp"

namespace sbx {

std::optional<Account> account_to_become(const Policy& policy, const Host& host, Findings& findings);

uint64_t capabilities_to_keep(const Policy& policy, const Host& host, const Namespaces& namespaces, Findings& findings);

}  // namespace sbx
