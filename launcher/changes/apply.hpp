// Makes kept overlays' changes real. The caller holds the slots' locks.
#pragma once

#include "changes/history.hpp"
#include "changes/repositories.hpp"

namespace sbx::changes {

// Some or all of one overlay's changes.
struct SlotChoice {
  Slot slot;
  Differences chosen;
  std::set<std::string, PathOrder> others;  // for discard_all_but()
};

struct Applied {
  std::vector<Conflict> kept;  // originals that the host changed meanwhile. Their changes stay pending
  std::vector<RepositoryReport> repositories;
  std::optional<std::string> rest;  // where the sandbox's git directories went, if anything was left out of them
};

// In one step of the history. An overlay is not touched until its changes are on disk. The results are in the same
// order.
std::vector<Applied> apply_changes(History& history, const std::vector<SlotChoice>& choices);

}  // namespace sbx::changes
