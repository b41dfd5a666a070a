// The files beneath a directory, reached through no symlink.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>

#include "kernel/fd.hpp"

namespace sbx {

// Paths are relative to the root, which is "". The last directory stays open, so neighbours cost one call each.
class Beneath {
 public:
  explicit Beneath(std::string root);

  const std::string& root() const { return root_; }
  std::string whole(std::string_view path) const;

  // The directory that holds the path, or a negated errno. It is good until the next call.
  int directory_of(std::string_view path);

  // The first holds the error, and the second throws it. Neither waits for a FIFO.
  Fd try_open(const std::string& path, int flags);
  Fd open(const std::string& path, int flags);

  // Nothing, with errno set, if it cannot be reached.
  std::optional<struct stat> status_of(const std::string& path);

  // A file's bytes, or a symlink's target. Nothing for other types, or if there are more than `limit`.
  std::optional<std::string> content_of(const std::string& path, const struct stat& file, size_t limit);

 private:
  std::string root_;
  Fd top_;
  std::string current_path_;  // ends in a slash
  Fd current_;
};

// For the *at calls, with directory_of().
inline const char* last_name(const std::string& path) {
  return path.empty() ? "." : path.c_str() + (path.rfind('/') + 1);
}

}  // namespace sbx
