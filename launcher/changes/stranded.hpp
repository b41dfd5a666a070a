#pragma once

#include <ctime>

#include "changes/store.hpp"
#include "plan/plan.hpp"

namespace sbx::changes {

// The directories outside the dot-files that a run has made or added to since `start`, and that only the home's overlay
// has. Toolchains, which the policy spares from hiding, belong there.
std::vector<std::string> stranded_directories(const Policy& policy, const Layout& layout, const timespec& start);

// The other way round: files at the top of the home, or followed from there, that the host has changed after the
// overlay did. Each such change is named once.
std::vector<std::string> newly_shadowed_settings(const Policy& policy, const SandboxPlan& sandbox,
                                                 const std::vector<Lease>& leases);

}  // namespace sbx::changes
