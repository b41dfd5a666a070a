// Gives the loader a file from which to take stage 2.
#pragma once

#include "base/status.hpp"
#include "plan/process_plan.hpp"

namespace sbx::child {

struct InjectorFile {
  const char* path = nullptr;  // if the loader is to try one
  int fd = -1;                 // if it is to try one, after any path; it stays open across exec
};

// The process must have the ids and the Landlock domain that the loader will have.
Status provide_injector(const StageTwo& stage, InjectorFile& file);

// Once the process has the limits and the descriptors that the loader will have.
Status check_room_for_loader();

}  // namespace sbx::child
