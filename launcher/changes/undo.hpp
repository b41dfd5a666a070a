// Returns a project to how it was before a step of its history.
#pragma once

#include "changes/undo_plan.hpp"
#include "run/service.hpp"

namespace sbx::changes {

struct Undone {
  UndoPlan plan;
  std::vector<Conflict> kept;
  std::optional<unsigned> saved_as;  // nothing if there was nothing to do
};

// `saved_in` is the same history, unless that is an earlier directory's.
Undone undo(const History& history, unsigned id, const Paths& paths, History& saved_in, const run::Warn& warn);

}  // namespace sbx::changes
