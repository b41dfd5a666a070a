#include "host/injector.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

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

// The loader only warns about a preload that it cannot load, so nothing may be left to chance.
bool is_loadable_injector(const std::string& path, std::string_view content) {
  struct statvfs mount {};
  const auto holds = [&](const char* text) { return path.find(text) != std::string::npos; };
  const bool means_itself = !std::ranges::any_of(std::array{":", " ", "${", "$ORIGIN", "$LIB", "$PLATFORM"}, holds);
  return means_itself && read_small_file(path) == content && statvfs(path.c_str(), &mount) == 0 &&
         (mount.f_flag & ST_NOEXEC) == 0;
}

}  // namespace

std::optional<std::string> directory_of_shared_library() {
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&own_directory), &self) == 0 ||
      !base_name(self.dli_fname).starts_with("libsbx.so"))
    return std::nullopt;
  return std::string(parent_of(self.dli_fname));
}

bool can_name_descriptors() { return access("/proc/self/fd", F_OK) == 0; }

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
