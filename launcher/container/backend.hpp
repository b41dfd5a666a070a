// Docker or Podman, for hosts on which the native layers cannot deliver a policy.
#pragma once

#include <string>
#include <vector>

#include "run/service.hpp"

namespace sbx::container {

// The policy's choice, or else $SBX_BACKEND's. `auto` takes a container only if the policy names an image and the
// native layers fall short.
bool is_chosen(const Policy& policy);

// Safe for a terminal.
std::string describe(const Policy& policy, const run::Warn& warn);

// This process becomes the engine's client. It throws if the engine cannot run the launcher.
[[noreturn]] void launch(const Policy& policy, const std::vector<std::string>& command, const run::Warn& warn);

}  // namespace sbx::container
