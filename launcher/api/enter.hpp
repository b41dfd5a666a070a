// Confines the calling process.
#pragma once

#include "run/service.hpp"

namespace sbx::api {

// It finds out for itself whether the caller has threads.
void enter(const Policy& policy, const run::Warn& warn, Caller caller = {});

}  // namespace sbx::api
