// The injector is built three times. libsbinject.so can apply a whole policy. The launcher copies the injector for
// every launch, so it uses a build that has only stage 2, and is a fifth of the size. Only libsbinject-serving.so
// exports anything.
#pragma once

#include <string_view>

#include "base/status.hpp"

namespace sbx {

// Each build has its own. It does not return if it fails.
void start_injector(char** environment);

// The value of SBX_POLICY, which has to be set.
const char* required_policy(char** environment);

void report(std::string_view prefix, const Status& status);
inline void warn_of(const Status& unenforced) { report("warning: ", unenforced); }
void exit_unless_ok(const Status& status);

}  // namespace sbx
