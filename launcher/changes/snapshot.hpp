#pragma once

#include "run/service.hpp"

namespace sbx::changes {

// Records a project, but for its repositories and the directories that git ignores. Only the files that have changed
// since its last snapshot are copied. If the last step is a snapshot of just this state, no other is made.
// Returns the step. A failure leaves the history as it was.
unsigned take_snapshot(const std::string& project, const std::string& command, const run::Warn& warn);

}  // namespace sbx::changes
