#pragma once

#include "child/launch.hpp"

namespace sbx {

// Turns this process into the confined program. It returns if that fails before the filter is in force; after that,
// it reports the failure itself and exits.
child::Failure exec_in_place(const Plan& plan);

}  // namespace sbx
