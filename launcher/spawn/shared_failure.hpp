#pragma once

#include <sys/mman.h>

#include <memory>

#include "child/launch.hpp"
#include "util/error.hpp"

namespace sbx {

using SharedFailure = std::unique_ptr<child::Failure, void (*)(child::Failure*)>;

// A child can report through it whatever its filter allows, and exec takes it away.
inline SharedFailure make_shared_failure() {
  void* const memory = mmap(nullptr, sizeof(child::Failure), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) require(-1, "map memory");
  return {new (memory) child::Failure, [](child::Failure* shared) { munmap(shared, sizeof *shared); }};
}

}  // namespace sbx
