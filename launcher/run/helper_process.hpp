#pragma once

#include <sys/types.h>

#include <functional>
#include <vector>

namespace sbx::run {

// Runs `work` in a child of the supervisor that can outlive it, and that no terminal's signal reaches. It has only
// these descriptors, and the sandbox cannot get at them.
pid_t start_helper_process(const char* name, std::vector<int> descriptors, const std::function<void()>& work);

}  // namespace sbx::run
