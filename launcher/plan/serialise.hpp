// A process plan as bytes, for the init of a sandbox that runs already. The form is never stored.
#pragma once

#include <string>
#include <string_view>

#include "plan/process_plan.hpp"

namespace sbx {

std::string serialise(const ProcessPlan& plan);

// Throws unless the bytes are exactly one plan, from a build that knows the same system calls.
ProcessPlan deserialise_process_plan(std::string_view bytes);

}  // namespace sbx
