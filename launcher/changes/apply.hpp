// Makes a kept overlay's changes real, or throws them away. The caller holds the slot's lock.
#pragma once

#include <functional>

#include "changes/changes.hpp"

namespace sbx::changes {

struct Conflict {
  std::string path;  // absolute
  std::string_view reason;
};

std::vector<Conflict> conflicts_of(const Slot& slot, const std::vector<Change>& changes);

// The overlay is not touched until the originals are on disk, and each file is replaced whole. So after an
// interruption, what is done no longer counts as a change, and the rest still does.
void apply_changes(const Slot& slot, const std::vector<Change>& changes, const std::function<void()>& after_each);

// `path` is relative to the slot's target; empty for all.
void discard_changes(const Slot& slot, const std::string& path);

}  // namespace sbx::changes
