// Where kept overlays live. docs/architecture.md defines the layout.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernel/fd.hpp"

namespace sbx::overlay {

// The changes that launches from one working directory have made to one target.
struct Slot {
  std::string path;  // without symlinks
  std::string target;
  unsigned number = 1;

  std::string upper() const { return path + "/upper"; }
  std::string work() const { return path + "/work"; }
};

// A slot, and the lock that keeps others from using it. The lock lasts until every copy of the descriptor is closed.
struct Lease {
  Slot slot;
  Fd lock;
};

// Takes the first slot that is free, making it if need be, and readies it for mounting.
Lease lease_slot(const std::string& working_directory, const std::string& target);

}  // namespace sbx::overlay
