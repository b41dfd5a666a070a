#pragma once

#include <sys/stat.h>

#include "util/files.hpp"

namespace sbx {

// Lets its owner write in a read-only directory for a while. The descriptor has to stay open.
class OpenedForWriting {
 public:
  explicit OpenedForWriting(int directory) : directory_(directory) {
    struct stat status {};
    if (fstat(directory, &status) == 0 && (status.st_mode & S_IWUSR) == 0 && set_mode(status.st_mode | S_IWUSR))
      before_ = status.st_mode;
  }
  OpenedForWriting(const OpenedForWriting&) = delete;
  OpenedForWriting& operator=(const OpenedForWriting&) = delete;
  ~OpenedForWriting() {
    if (before_) set_mode(*before_);
  }

 private:
  bool set_mode(mode_t mode) const { return chmod(path_of_descriptor(directory_).c_str(), mode) == 0; }

  int directory_;
  std::optional<mode_t> before_;
};

}  // namespace sbx
