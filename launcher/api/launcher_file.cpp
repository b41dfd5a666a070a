#include "api/launcher_file.hpp"

#include <elf.h>
#include <unistd.h>

#include <cstring>
#include <vector>

#include "host/injector.hpp"
#include "util/embedded.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/spool.hpp"

namespace sbx::api {
namespace {

template <typename Record>
Record record_at(std::string_view image, size_t offset) {
  Record record{};
  image.copy(reinterpret_cast<char*>(&record), sizeof record, offset);
  return record;
}

// The notes hold the build id, and stay as they are when a package strips the file.
bool has_notes_of(std::string_view image, int file) {
  const auto header = record_at<Elf64_Ehdr>(image, 0);
  bool has_any = false;
  for (size_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = record_at<Elf64_Phdr>(image, header.e_phoff + i * sizeof(Elf64_Phdr));
    if (segment.p_type != PT_NOTE) continue;
    std::string notes(segment.p_filesz, '\0');
    if (pread(file, notes.data(), notes.size(), static_cast<off_t>(segment.p_offset)) < 0 ||
        notes != image.substr(segment.p_offset, segment.p_filesz))
      return false;
    has_any = true;
  }
  return has_any;
}

}  // namespace

Fd open_installed_launcher() {
  // Never beside a program that has libsbx.a in it: a sandbox may well write there.
  std::vector<std::string> places{SBX_BINDIR};
  // Nor by a relative name, which would lead elsewhere after a change of directory.
  if (const auto here = directory_of_shared_library(); here && here->starts_with('/'))
    places.insert(places.begin(), join_path(*here, SBX_BINDIR_FROM_LIBDIR));
  for (const std::string& place : places) {
    Fd file = open_path(join_path(place, "sbx-launch").c_str(), O_RDONLY | O_NONBLOCK);
    if (file.valid() && has_notes_of(embedded_launcher()[0].content, file.get())) return file;
  }
  return {};
}

Fd CarriedLauncher::open() {
  const std::lock_guard lock(mutex_);
  if (!file_.valid()) {
    // Kernels without this setting know no MFD_EXEC.
    constexpr unsigned kExecutable = 0x10;
    const std::string ban = read_small_file("/proc/sys/vm/memfd_noexec").value_or("");
    if (ban.starts_with('2'))
      fail("with vm.memfd_noexec=2, a supervisor needs the sbx-launch of this very build in {}", SBX_BINDIR);
    file_ = file_in_memory("sbx-launch", embedded_launcher()[0].content, ban.empty() ? 0 : kExecutable);
  }
  return Fd(require(fcntl(file_.get(), F_DUPFD_CLOEXEC, 3), "open the launcher"));
}

}  // namespace sbx::api
