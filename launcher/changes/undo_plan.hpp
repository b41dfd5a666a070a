// What would return a project to how it was before a step of its history.
#pragma once

#include "changes/change.hpp"
#include "changes/history.hpp"

namespace sbx::changes {

// Absolute. None stands for all.
using Paths = std::vector<std::string>;

// The last step that has to do with the paths, or the one that an interrupted undo was going back to.
std::optional<unsigned> step_to_undo(const History& history, const Paths& paths);

struct UndoPlan {
  std::vector<Batch> batches;  // the project's, then one for all that an apply changed elsewhere
  Paths not_recorded;          // left out of the snapshot, and left as they are
  Paths repositories;          // git directories that are new since, and stay
  Paths edited;                // after the apply or undo that is taken back
  Paths closed;                // directories that cannot be looked into
};

UndoPlan plan_undo(const History& history, unsigned id, const Paths& paths);

}  // namespace sbx::changes
