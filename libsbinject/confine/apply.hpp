#pragma once

#include "base/status.hpp"
#include "confine/wire.hpp"

namespace sbx {

// A status may name a path that lasts only for the call.
using StatusHandler = void (*)(const Status&);

// The one that LD_PRELOAD names.
enum class Injector : uint8_t { plain, serving };

// Confines the calling thread as a stored SBX_POLICY asks, and takes the two variables out of the environment. A
// serving part stays, as SBX_SERVING, and so does its injector. `require` must not return from a failure. `warn` hears
// of each rule that best_effort lets go.
void apply_whole_policy(std::string_view text, char** environment, StatusHandler require, StatusHandler warn,
                        Injector injector);

}  // namespace sbx
