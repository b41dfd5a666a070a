// Changes to files, whether they come from an overlay or from the history.
#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

#include "util/beneath.hpp"
#include "util/modes.hpp"

namespace sbx::changes {

// A file that is on its way in or out has a name that starts so.
inline constexpr std::string_view kDraftName = ".sbx-apply";

struct Change {
  enum class Kind : uint8_t { added, changed, deleted };

  Kind kind;
  std::string path;  // relative to the root
  struct stat old {};
  struct stat now {};
  std::string copy;          // its name in the source, if that is not the path
  bool may_be_lent = false;  // the source can do without it afterwards; see lending.hpp

  bool is_directory() const { return S_ISDIR((kind == Kind::deleted ? old : now).st_mode); }
  const std::string& in_source() const { return copy.empty() ? path : copy; }
};

// A directory comes before what is added in it, and after what is deleted from it.
struct Batch {
  std::string root;
  std::string source;  // the directory that holds the new files
  std::vector<Change> changes;
  bool is_users_own = false;  // so setuid and setgid bits may stay
};

struct Conflict {
  std::string path;  // absolute
  std::string_view reason;
};

// A directory that comes or goes with files in it is evident from them, so it is neither listed nor counted.
bool is_evident(const std::vector<Change>& changes, size_t index);

// Sockets and devices are neither applied nor saved.
inline bool is_kept_type(mode_t mode) { return S_ISDIR(mode) || S_ISREG(mode) || S_ISLNK(mode) || S_ISFIFO(mode); }

// Without setuid and setgid.
inline mode_t mode_to_apply(const struct stat& file) {
  return file.st_mode & (S_ISDIR(file.st_mode) ? kAccessBits | S_ISVTX : kAccessBits);
}

// Whether it is the same inode, and nothing but its names have changed.
bool is_same_version(const struct stat& file, const struct stat& other);

// Both are of the type and size of `file`. One that may not be read counts as different.
bool has_same_content(Beneath& tree, const std::string& path, Beneath& other_tree, const std::string& other_path,
                      const struct stat& file);

}  // namespace sbx::changes
