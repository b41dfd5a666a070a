#pragma once

#include "run/failure.hpp"

namespace sbx::run {

// Confines this process, and turns it into the plan's program if there is one. A failure before the filter is in force
// is returned. After that it is reported, to the channel `report` or else to standard error, and the process exits.
std::optional<StartFailure> start_in_place(const Plan& plan, int report = -1);

}  // namespace sbx::run
