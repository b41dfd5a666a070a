#include "host/injector.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "confine/environment.hpp"
#include "host/local.hpp"
#include "host/resolver.hpp"
#include "util/embedded.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/spool.hpp"

namespace sbx {
namespace {

// Of the launcher, or of libsbx.so.
std::string own_directory() {
  if (auto directory = directory_of_shared_library()) return absolute(*directory);
  if (can_name_descriptors()) return std::string(parent_of(read_link("/proc/self/exe")));
  const auto* name = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  return std::string(parent_of(resolve_path(absolute(name != nullptr ? name : ".")).path));
}

bool means_itself_to_loader(const std::string& path) {
  const auto holds = [&](const char* text) { return path.find(text) != std::string::npos; };
  return !std::ranges::any_of(std::array{":", " ", "${", "$ORIGIN", "$LIB", "$PLATFORM"}, holds);
}

// The loader only warns about a preload that it cannot load, so nothing may be left to chance.
bool is_loadable_injector(const std::string& path, std::string_view content) {
  struct statvfs mount {};
  return means_itself_to_loader(path) && read_small_file(path) == content && statvfs(path.c_str(), &mount) == 0 &&
         (mount.f_flag & ST_NOEXEC) == 0;
}

// A link is writable by all, and so is refused too.
bool only_root_can_replace(std::string path) {
  for (struct stat status{}; lstat(path.c_str(), &status) == 0; path.resize(parent_of(path).size())) {
    if (status.st_uid != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) return false;
    if (path == "/") return true;
  }
  return false;
}

}  // namespace

std::optional<std::string> directory_of_shared_library() {
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&own_directory), &self) == 0 ||
      !base_name(self.dli_fname).starts_with("libsbx.so"))
    return std::nullopt;
  return std::string(parent_of(self.dli_fname));
}

// Following the link would have the kernel make this process's entries, and remove them again.
bool can_name_descriptors() {
  char pid = 0;
  return readlink("/proc/self", &pid, 1) == 1;
}

bool can_write_out_injector() { return fits_file_size_limit(embedded_stage_two().size()); }

std::optional<std::string> find_installed_injector(std::string_view name) {
  const std::string_view content = name == kInjectorName ? embedded_injector() : embedded_serving_injector();
  const std::string here = own_directory();
  for (const char* directory : {SBX_LIBDIR_FROM_BINDIR, ".", "../libsbinject", "../../libsbinject", SBX_LIBDIR}) {
    const std::string path = resolve_path(join_path(join_path(here, directory), name)).path;
    if (is_loadable_injector(path, content)) return path;
  }
  return std::nullopt;
}

// The name that this process was started by is only a guess at the prefix, but asking /proc would cost what this saves.
std::optional<std::string> find_installed_stage_two() {
  if (may_be_labelled()) return std::nullopt;
  constexpr std::string_view kName = "sbx/libsbinject-stage2.so";
  const auto* const own_name = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  std::string_view prefix = own_name != nullptr && *own_name == '/' ? parent_of(own_name) : "/";
  std::string_view libdir = SBX_LIBDIR_FROM_BINDIR;
  while (take_prefix(libdir, "../")) prefix = parent_of(prefix);
  const std::string beside = join_path(prefix, libdir);
  for (const std::string_view directory : std::initializer_list<std::string_view>{beside, SBX_LIBDIR}) {
    std::string path = join_path(directory, kName);
    if (means_itself_to_loader(path) && only_root_can_replace(path)) return path;
  }
  return std::nullopt;
}

std::optional<std::string> find_own_program(std::string_view name) {
  const std::string here = own_directory();
  // A launcher that has been copied away is alone. Only the copy that runs from a library's memory is in no directory.
  const char* const installed = here == "/" ? SBX_LIBDIR "/sbx" : "sbx";
  for (const char* directory : {SBX_LIBDIR_FROM_BINDIR "/sbx", installed, "../launcher/http"}) {
    const ResolvedPath found = resolve_path(join_path(join_path(here, directory), name));
    if (S_ISREG(found.mode)) return found.path;
  }
  return std::nullopt;
}

}  // namespace sbx
