#pragma once

#include <fcntl.h>

#include <cerrno>
#include <cstdint>
#include <string_view>
#include <utility>

#include "base/status.hpp"
#include "kernel/call.hpp"

namespace sbx {

// Owns a descriptor, or holds the negated errno of the call that failed to make one.
class Fd {
 public:
  Fd() = default;
  explicit Fd(long result) : value_(static_cast<int>(result)) {}
  Fd(Fd&& other) noexcept : value_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    const Fd previous(std::exchange(value_, other.release()));
    return *this;
  }
  ~Fd() {
    if (valid()) kernel::call(SYS_close, value_);
  }

  bool valid() const { return value_ >= 0; }
  int get() const { return value_; }
  int error() const { return valid() ? 0 : -value_; }
  int release() { return std::exchange(value_, -EBADF); }

 private:
  int value_ = -EBADF;
};

inline Fd open_at(int directory, const char* path, int flags, unsigned mode = 0) {
  return Fd(kernel::call(SYS_openat, directory, path, flags | O_CLOEXEC, mode));
}

inline Fd open_path(const char* path, int flags, unsigned mode = 0) { return open_at(AT_FDCWD, path, flags, mode); }

// Opens a path that held no symlink when it was resolved, so that one planted since is an error, not a detour.
Fd open_resolved(int directory, const char* path, int flags);

inline long write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const long written = kernel::call(SYS_write, fd, bytes.data(), bytes.size());
    if (written == -EINTR) continue;
    if (written < 0) return written;
    bytes.remove_prefix(static_cast<size_t>(written));
  }
  return 0;
}

}  // namespace sbx
