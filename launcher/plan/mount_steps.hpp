// The steps that build a view of the file system. A slot is a numbered place for a mount's descriptor.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace sbx::mount_step {

using Slot = uint32_t;

// Copies the mounts at and beneath a path, without attaching the copy.
struct CloneTree {
  Slot slot;
  std::string source;
  bool read_only;
};

struct NewFilesystem {
  Slot slot;
  std::string type;
  std::vector<std::pair<std::string, std::string>> options;  // an empty value makes it a flag
  uint64_t attributes;
};

// Makes a file in a new file system that is not attached yet. That is the only way in which a plan can make one, so
// none can end up on the host.
struct MakeNode {
  Slot slot;
  std::string path;     // relative
  mode_t mode;          // with the type
  std::string content;  // of a file, or the target of a symlink
};

struct MakeReadOnly {
  Slot slot;
};

struct MakeHostReadOnly {};

struct Attach {
  Slot slot;
  std::string target;
};

using Any = std::variant<CloneTree, NewFilesystem, MakeNode, MakeReadOnly, MakeHostReadOnly, Attach>;

}  // namespace sbx::mount_step

namespace sbx {

struct MountPlan {
  std::vector<mount_step::Any> steps;
  mount_step::Slot slot_count = 0;

  mount_step::Slot new_slot() { return slot_count++; }
};

}  // namespace sbx
