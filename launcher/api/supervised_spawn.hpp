#pragma once

#include "api/spawner.hpp"

namespace sbx::api {

// Forks a supervisor, which stands in for the program, and waits until that has started it.
Spawned spawn_supervised(const Policy& policy, Request& request, const Warn& warn);

}  // namespace sbx::api
