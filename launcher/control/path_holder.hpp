// The process that adds one path to a running sandbox, keeps its covers in place, and takes it away again.
#pragma once

#include "plan/addition.hpp"

namespace sbx::control {

// It answers `done` when the path is there, and once more when it has been told to take it away and has. `note` in
// place of the first says that the sandbox had it already. When `supervisor` closes, it takes the path away and ends.
// `lender` brings the sandbox's namespaces.
void hold_path(const RunningSandbox& running, const AddedPath& wanted, int supervisor, int lender);

// Only plans it, and answers `note` or `error`.
void check_path(const RunningSandbox& running, const AddedPath& wanted, int supervisor);

}  // namespace sbx::control
