// The steps that build a view of the file system. A slot is a numbered place for a descriptor.
#pragma once

#include <linux/mount.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "host/accounts.hpp"

namespace sbx::mount_step {

using Slot = uint32_t;

inline constexpr uint64_t kInert = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;

// Copies the mounts at and beneath a path, without attaching the copy.
struct CloneTree {
  Slot slot;
  std::string source;
  uint64_t attributes;            // MOUNT_ATTR_*, to add
  std::optional<size_t> mapping;  // an index into the plan's
  bool is_link = false;           // the link itself is meant
};

enum class Filesystem : uint8_t { tmpfs, proc, devpts };

inline const char* name_of(Filesystem type) {
  constexpr const char* kNames[] = {"tmpfs", "proc", "devpts"};
  return kNames[static_cast<size_t>(type)];
}

struct NewFilesystem {
  Slot slot;
  Filesystem type;
  std::vector<std::pair<std::string, std::string>> options;  // an empty value makes it a flag
  uint64_t attributes;
};

struct Node {
  mode_t mode = 0;      // with the type; a character device is a whiteout
  std::string content;  // of a file, or the target of a symlink
  std::string copy_of;  // a file of the host to take the content from instead
  std::optional<Account> owner;
};

// Makes a file in a mount of the sandbox's own that is not attached yet. That is the only way in which a plan can make
// one, so none can end up among the user's files.
struct MakeNode {
  Slot slot;
  std::string path;  // relative
  Node node;
  bool may_exist = false;  // and any name on the way may be a trap
};

// A further name for a file that a MakeNode has made.
struct LinkNode {
  Slot slot;
  std::string existing;  // both are relative
  std::string path;
};

// Makes a mount of each of these files of a new file system. They are named by their slots.
struct CloneFiles {
  Slot from;
  std::vector<Slot> files;
};

struct OpenDirectory {
  Slot slot;
  std::string path;
};

// Layers are named through descriptors, so no character of a path means anything to the option parser.
struct Layer {
  Slot slot;
  std::string beneath;  // a relative path of sbx's choosing
};

struct NewOverlay {
  Slot slot;
  std::string target;  // for messages
  std::vector<Layer> lowers;
  Layer upper;
  Layer work;
  bool skips_sync;
};

struct MakeReadOnly {
  Slot slot;
};

struct MakeHostReadOnly {};

struct Attach {
  Slot slot;
  std::string target;
  bool is_link = false;
};

// Attaches a mount over the root, and makes it this process's root.
struct EnterRoot {
  Slot slot;
};

using Any = std::variant<CloneTree, NewFilesystem, MakeNode, LinkNode, CloneFiles, OpenDirectory, NewOverlay,
                         MakeReadOnly, MakeHostReadOnly, Attach, EnterRoot>;

}  // namespace sbx::mount_step

namespace sbx {

struct MountPlan {
  std::vector<mount_step::Any> steps;
  mount_step::Slot slot_count = 0;
  std::vector<std::pair<Account, Account>> mappings;  // on disk, and as the sandbox sees it

  mount_step::Slot new_slot() { return slot_count++; }

  // Each network namespace has its own /proc/sys/net and /proc/PID/net.
  bool may_depend_on_network() const;
};

}  // namespace sbx
