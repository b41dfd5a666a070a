#include "kernel/fd.hpp"

#include <sys/stat.h>

#include <climits>

#include "base/text.hpp"

namespace sbx {
namespace {

Fd open_unless_link(int directory, std::string_view name, int flags) {
  char text[NAME_MAX + 1];
  if (TextWriter(text).put(name).overflowed()) return Fd(-ENAMETOOLONG);
  Fd fd = open_at(directory, text, flags | O_NOFOLLOW);
  struct stat file {};
  if (!fd.valid() || (flags & O_PATH) == 0) return fd;
  if (const long result = kernel::call(SYS_fstat, fd.get(), &file); result < 0) return Fd(result);
  return S_ISLNK(file.st_mode) ? Fd(-ELOOP) : std::move(fd);
}

Fd open_name_by_name(int directory, std::string_view path, int flags) {
  Fd current;
  for (;;) {
    std::string_view name = take_field(path, "/");
    if (name.empty()) name = current.valid() ? "." : "/";
    const bool is_last = path.empty();
    current = open_unless_link(current.valid() ? current.get() : directory, name, is_last ? flags : O_PATH);
    if (is_last || !current.valid()) return current;
  }
}

}  // namespace

Fd open_resolved(int directory, const char* path, int flags) {
  constexpr uint64_t kResolveNoSymlinks = 0x04;
  const uint64_t how[] = {static_cast<uint64_t>(flags | O_CLOEXEC), 0, kResolveNoSymlinks};
  Fd fd(kernel::call(SYS_openat2, directory, path, how, sizeof how));
  // A filter may withhold openat2, whose flags it cannot inspect.
  if (*path == '\0' || (fd.error() != ENOSYS && fd.error() != EPERM)) return fd;
  return open_name_by_name(directory, path, flags);
}

}  // namespace sbx
