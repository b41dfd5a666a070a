// The caller's side of supervision.hpp.
#pragma once

#include "api/children.hpp"
#include "api/launcher_file.hpp"
#include "run/in_child.hpp"

namespace sbx::api {

// Returns once the program runs, and throws what the supervisor threw. With `max_output`, the standard output and error
// are captured, unless the target has descriptors for them.
run::Child start_supervisor(const Policy& policy, const Target& target, std::optional<uint64_t> max_output,
                            CarriedLauncher& carried, const run::Warn& warn, ChildRecord& record);

}  // namespace sbx::api
