#pragma once

#include "base/status.hpp"
#include "confine/wire.hpp"

namespace sbx {

// Told of each rule that best_effort lets go.
using Warn = void (*)(const Status& unenforced);

// Confines the calling thread as a decoded SBX_POLICY asks: stage 2 after the launcher, or else the whole policy.
// A failure may name a path held by `grants`.
Status apply(const wire::Message& message, wire::GrantReader& grants, char** environment, Warn warn);

}  // namespace sbx
