#pragma once

#include <sys/mman.h>

#include <memory>

#include "util/error.hpp"

namespace sbx {

// A value that stays one and the same in the children of this process, until they call exec.
template <typename T>
using Shared = std::unique_ptr<T, void (*)(T*)>;

template <typename T>
Shared<T> make_shared_with_children() {
  void* const memory = mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) require(-1, "map memory");
  return {new (memory) T{}, [](T* shared) { munmap(shared, sizeof *shared); }};
}

}  // namespace sbx
