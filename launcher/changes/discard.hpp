// Takes things out of a kept overlay. Paths are relative to the slot's target, and the caller holds the slot's lock.
#pragma once

#include "changes/store.hpp"
#include "util/path.hpp"

namespace sbx::changes {

// The path is empty for all.
void discard_changes(const Slot& slot, const std::string& path);

// With all that a home keeps beside its changes.
void discard_everything(const Slot& slot);

// All that these paths do not need: a copy that is like its original would hide the host's later edits.
// A path that ends in a slash needs all that is beneath it.
void discard_all_but(const Slot& slot, const std::set<std::string, PathOrder>& pending);

}  // namespace sbx::changes
