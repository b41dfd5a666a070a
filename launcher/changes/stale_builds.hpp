// An applied file keeps its time, so what the host has built from the original meanwhile looks up to date.
#pragma once

#include "changes/change.hpp"
#include "changes/store.hpp"

namespace sbx::changes {

// What git ignores, lies beside or above a changed file, and is newer than that change. To be asked before applying.
std::set<std::string> built_since(const Slot& slot, const std::vector<Change>& changes);

}  // namespace sbx::changes
