// The injector is built twice. libsbinject.so can apply a whole policy. The launcher copies the injector for every
// launch, so it uses a build that has only stage 2, and is a fifth of the size.
#pragma once

#include <string_view>

#include "base/status.hpp"

namespace sbx {

// Each build has its own. It does not return if it fails.
void confine_without_launcher(std::string_view policy, char** environment);

void report(std::string_view prefix, const Status& status);
void exit_unless_ok(const Status& status);

}  // namespace sbx
