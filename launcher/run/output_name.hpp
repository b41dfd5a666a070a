// The names of files that sbx writes for the user.
#pragma once

#include <climits>

#include "base/text.hpp"
#include "host/local.hpp"
#include "kernel/fd.hpp"

namespace sbx::run {

// For /dev/fd/N and its kin, a copy of that descriptor, or the error if it was not given for writing. A socket, such as
// the journal's, cannot be opened by its name.
inline std::optional<Fd> descriptor_named(const ResolvedPath& name) {
  std::string_view number = name.path;
  if (!take_prefix(number, "/proc/self/fd/")) return std::nullopt;
  const auto fd = static_cast<int>(parse_number(number, INT_MAX).value_or(INT_MAX));
  const bool is_writable = this_machine().is_inherited(fd) && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
  return Fd(is_writable ? kernel::call(SYS_fcntl, fd, F_DUPFD_CLOEXEC, 3) : -EBADF);
}

}  // namespace sbx::run
