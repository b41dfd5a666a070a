#include "child/injector_file.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.hpp"
#include "kernel/fd.hpp"
#include "util/embedded.hpp"

namespace sbx::child {
namespace {

using kernel::call;

bool holds_just(int fd, std::string_view content) {
  char piece[4096];
  for (long length = sizeof piece; length == sizeof piece;) {
    length = call(SYS_read, fd, &piece[0], sizeof piece);
    if (length < 0 || !take_prefix(content, {&piece[0], static_cast<size_t>(length)})) return false;
  }
  return content.empty();
}

// A plan can outlive an upgrade, so this is asked for each program. The descriptor keeps the file within the loader's
// reach even if it is removed a moment later.
Fd open_installed_stage_two(const char* path) {
  const Fd file = open_path(path, O_RDONLY | O_NONBLOCK);
  struct statfs mount {};
  if (!file.valid() || call(SYS_fstatfs, file.get(), &mount) != 0 || (mount.f_flags & ST_NOEXEC) != 0 ||
      !holds_just(file.get(), embedded_stage_two()))
    return {};
  Fd kept(call(SYS_fcntl, file.get(), F_DUPFD, SBX_STAGE_TWO_FD));
  return kept.get() == SBX_STAGE_TWO_FD ? std::move(kept) : Fd();
}

Status copy_to_memory(std::string_view injector, int& fd) {
  fd = static_cast<int>(call(SYS_memfd_create, "libsbinject.so", MFD_ALLOW_SEALING));
  SBX_TRY(check(fd, "make a memory file for the injector"));
  SBX_TRY(check(write_all(fd, injector), "copy the injector to memory"));
  return check(call(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW), "seal the injector");
}

}  // namespace

// The loader would only warn of what is checked here, and run the program without stage 2.
Status provide_injector(const StageTwo& stage, InjectorFile& file) {
  if (!stage.library.empty()) {
    file.path = stage.library.c_str();
    return check(open_path(file.path, O_RDONLY).get(), "read", file.path);
  }
  if (Fd installed = stage.installed.empty() ? Fd() : open_installed_stage_two(stage.installed.c_str());
      installed.valid()) {
    file = {stage.installed.c_str(), installed.release()};
    return {};
  }
  return copy_to_memory(stage.serves ? embedded_serving_injector() : embedded_stage_two(), file.fd);
}

// musl's loader needs none for its own library, so it would go on.
Status check_room_for_loader() {
  rlimit limit{};
  SBX_TRY(check(call(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit), "read the descriptor limit"));
  for (rlim_t fd = limit.rlim_cur; fd-- > 0;) {
    const long flags = call(SYS_fcntl, fd, F_GETFD);
    if (flags == -EBADF || flags == FD_CLOEXEC) return {};
    SBX_TRY(check(flags, "examine a descriptor"));
  }
  return {
      "load the injector: the limit on open files leaves the program's loader no descriptor; raise open_files or "
      "ulimit -n"};
}

}  // namespace sbx::child
