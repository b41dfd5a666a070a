// Files that only grow, such as an agent's conversations, go from an overlay to the host.
#pragma once

#include "changes/store.hpp"
#include "run/service.hpp"

namespace sbx::changes {

enum class Moment : uint8_t { before_run, after_run, while_in_use };

// The host's file is made or added to, and never changed otherwise. The overlay then lets go of its copy, so that it
// shows what the host adds later; only where the host's are hidden does it keep it.
void carry_transcripts(const SandboxPlan& sandbox, const std::vector<Lease>& leases, Moment moment,
                       const run::Warn& warn);

}  // namespace sbx::changes
