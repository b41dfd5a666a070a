// Where a file has a stand-in, an overlay's own copy stays in view. This makes those copies fit to be seen.
#pragma once

#include "changes/store.hpp"
#include "run/service.hpp"

namespace sbx::changes {

// Before the overlays are mounted. It sets aside what earlier runs took over from originals that they could see, and
// brings the host's changes into the filtered files that a sandbox has rewritten.
void settle_own_copies(const Policy& policy, const Plan& plan, const std::vector<Lease>& leases, const run::Warn& warn);

}  // namespace sbx::changes
