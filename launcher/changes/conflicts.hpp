// The changes of an overlay that would replace something which the sandbox did not know of.
#pragma once

#include "changes/change.hpp"
#include "changes/step.hpp"
#include "changes/store.hpp"

namespace sbx::changes {

// `interrupted` is what an unfinished apply was about to replace. Saving a file moves its change time.
std::vector<Conflict> conflicts_of(const Slot& slot, const std::vector<Change>& changes, const Records& interrupted);

}  // namespace sbx::changes
