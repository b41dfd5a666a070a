// How a kept overlay differs from what it covers. Only the upper directory is walked, so the cost follows the changes.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

#include "changes/store.hpp"

namespace sbx::changes {

// A file that is half written has this name, so a second attempt can clear it away.
inline constexpr const char* kDraftName = ".sbx-apply";

struct Change {
  enum class Kind : uint8_t { added, changed, deleted };

  Kind kind;
  std::string path;  // relative to the slot's target
  struct stat old {};
  struct stat now {};
  bool is_in_replaced_directory = false;  // where the overlay shows nothing of the original

  bool is_directory() const { return S_ISDIR((kind == Kind::deleted ? old : now).st_mode); }
};

// A directory comes before what is added in it, and after what is deleted from it.
std::vector<Change> changes_in(const Slot& slot);

// Stops at the first.
bool has_changes(const Slot& slot);

// A directory that comes or goes with files in it is evident from them, so it is neither listed nor counted.
bool is_evident(const std::vector<Change>& changes, size_t index);

// Without setuid and setgid.
inline mode_t mode_to_apply(const struct stat& file) {
  return file.st_mode & (S_ISDIR(file.st_mode) ? ACCESSPERMS | S_ISVTX : ACCESSPERMS);
}

// A file beneath a root, reached through no symlink.
Fd open_beneath(const std::string& root, const std::string& path, int flags);

// A file's bytes, or a symlink's target. Nothing if there are more than `limit`.
std::optional<std::string> content_of(const std::string& root, const std::string& path, const struct stat& file,
                                      size_t limit);

}  // namespace sbx::changes
