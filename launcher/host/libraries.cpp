#include "host/libraries.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <span>

#include "host/loader_cache.hpp"
#include "host/local.hpp"
#include "host/resolver.hpp"
#include "kernel/arch.hpp"
#include "kernel/fd.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

using Paths = std::vector<std::string>;

constexpr bool kX86 = kernel::kNativeArch == kernel::Arch::x86_64;
constexpr std::string_view kArchitecture = kX86 ? "x86_64" : "aarch64";
constexpr std::string_view kMultiarch = kX86 ? "lib/x86_64-linux-gnu" : "lib/aarch64-linux-gnu";
// What glibc may take for the platform, by the processor.
constexpr std::string_view kPlatforms[] = {kArchitecture, "haswell", "xeon_phi"};
// Before 2.37 glibc also searches subdirectories of these names, nested in this order.
constexpr std::string_view kLegacyVariants[] = {"tls",         "haswell",  "xeon_phi",
                                                kArchitecture, "avx512_1", kX86 ? kArchitecture : "atomics"};
constexpr const char* kSystemPreloads = "/etc/ld.so.preload";
constexpr size_t kMaxAttempts = 200'000;

std::optional<Elf> read_library(const std::string& path) {
  // Checked first, because merely opening a device can have effects.
  const auto status = status_of(path);
  if (!status || !S_ISREG(status->st_mode)) return std::nullopt;
  const Fd fd = open_path(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!fd.valid()) return std::nullopt;
  try {
    Elf elf = read_elf(fd.get(), static_cast<uint64_t>(status->st_size));
    return elf.position_independent ? std::optional(std::move(elf)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // the loader passes over it too, or fails
  }
}

bool in_system_directory(std::string_view path) {
  return std::any_of(std::begin(kSystemLibraryDirectories), std::end(kSystemLibraryDirectories),
                     [&](const char* directory) { return is_beneath(path, directory); });
}

class Walk {
 public:
  Walk(const Program& program, const Environment& environment, const Lookup& lookup, bool with_system)
      : program_(program),
        environment_(environment),
        lookup_(lookup),
        with_system_(with_system),
        musl_(base_name(program.elf->interpreter).starts_with("ld-musl-")) {}

  LoaderFiles run() && {
    // The loader is there already, and under musl it is also the C library.
    seen_.emplace(base_name(program_.elf->interpreter));
    if (musl_) seen_.insert({"libc.so", text_of("libc.musl-{}.so.1", kArchitecture)});
    if (!musl_ || musl_path_file_is_genuine()) found_.configuration.push_back(musl_ ? musl_path_file() : kLoaderCache);

    Object& main = objects_.emplace_back(Object{program_.binary, *program_.elf, nullptr});
    library_path_ = search_list(environment_.get("LD_LIBRARY_PATH").value_or(""), main);
    add_preloads(main.elf.needed);
    for (size_t next = 0; next < objects_.size(); ++next) {  // it grows meanwhile
      Object& object = objects_[next];
      object.own_directories = search_list(object.elf.runpath.value_or(object.elf.rpath.value_or("")), object);
      for (const std::string& name : object.elf.needed) {
        if (seen_.insert(name).second) find(name, object);
      }
    }
    return std::move(found_);
  }

 private:
  struct Object {
    std::string path;
    Elf elf;
    const Object* loaded_by;
    Paths own_directories;
  };

  std::string musl_path_file() const {
    return join_path(parent_of(parent_of(program_.elf->interpreter)), text_of("etc/ld-musl-{}.path", kArchitecture));
  }

  // The program chooses its loader, and so where this file is. A link there must not make something else readable.
  bool musl_path_file_is_genuine() {
    const ResolvedPath file = resolver_.resolve(musl_path_file());
    return S_ISREG(file.mode) && base_name(file.path) == base_name(musl_path_file());
  }

  void add_preloads(std::vector<std::string>& needed) {
    std::string names = std::string(environment_.get("LD_PRELOAD").value_or("")) + ':';
    names += environment_.get("LD_AUDIT").value_or("");
    if (const auto listed = musl_ ? std::nullopt : read_small_file(kSystemPreloads)) {
      found_.configuration.emplace_back(kSystemPreloads);
      names += ':' + *listed;
    }
    const auto words = split(names, ": \t\n");
    needed.insert(needed.begin(), words.begin(), words.end());
  }

  // $LIB is fixed when the loader is built, and $PLATFORM when it runs, so each of their usual values is tried.
  Paths expand(std::string_view text, const Object& object) {
    if (text.find('$') == std::string_view::npos) return {lookup_.locate(text)};
    const auto substitute = [](const std::string& in, std::string_view name, std::string_view value) {
      return replace_all(replace_all(in, text_of("${{{}}}", name), value), text_of("${}", name), value);
    };
    const std::string file = object.loaded_by == nullptr ? resolver_.resolve(object.path).path : object.path;
    const std::string partly = substitute(std::string(text), "ORIGIN", parent_of(file));
    Paths paths;
    for (const std::string_view platform : kPlatforms) {
      for (const std::string_view lib : {kMultiarch, std::string_view("lib64"), std::string_view("lib")}) {
        std::string path = lookup_.locate(substitute(substitute(partly, "PLATFORM", platform), "LIB", lib));
        if (std::ranges::count(paths, path) == 0) paths.push_back(std::move(path));
      }
    }
    return paths;
  }

  Paths search_list(std::string_view list, const Object& object) {
    Paths directories;
    if (list.empty()) return directories;
    for (const std::string_view entry : split(list, musl_ ? ":\n" : ":;", !musl_)) {
      for (std::string& directory : expand(entry, object)) directories.push_back(std::move(directory));
    }
    return directories;
  }

  // The directories that come before the cache and the defaults.
  Paths redirections(const Object& object) const {
    Paths directories = musl_ ? library_path_ : Paths();
    const auto append = [&](const Paths& more) { directories.insert(directories.end(), more.begin(), more.end()); };
    for (const Object* up = &object; up != nullptr && (musl_ || !object.elf.runpath); up = up->loaded_by) {
      if (musl_ || !up->elf.runpath) append(up->own_directories);
    }
    if (!musl_) append(library_path_);
    if (!musl_ && object.elf.runpath) append(object.own_directories);
    return directories;
  }

  Paths default_directories(const Object& object) {
    if (musl_) return search_list(read_small_file(musl_path_file()).value_or("/lib:/usr/local/lib:/usr/lib"), object);
    Paths directories{
        join_path("/", kMultiarch), join_path("/usr", kMultiarch), "/lib64", "/usr/lib64", "/lib", "/usr/lib"};
    // A glibc that is installed elsewhere looks beside itself.
    if (!in_system_directory(program_.elf->interpreter)) {
      directories.emplace(directories.begin(), parent_of(resolver_.resolve(program_.elf->interpreter).path));
    }
    return directories;
  }

  bool take(const std::string& path, const Object& needer) {
    if (++attempts_ > kMaxAttempts) fail("cannot run {}: its search for libraries has no end", program_.binary);
    auto elf = read_library(lookup_.on_disk(path));
    if (!elf) return false;
    if (taken_.insert(resolver_.resolve(path).path).second) objects_.push_back({path, std::move(*elf), &needer});
    // A name in a system directory can be a symlink that leads out of it, as with Debian's alternatives.
    if (with_system_ || !in_system_directory(path) || !in_system_directory(resolver_.resolve(path).path))
      found_.libraries.push_back(path);
    return true;
  }

  void take_legacy_variants(const std::string& directory, std::span<const std::string_view> variants,
                            const std::string& name, const Object& needer) {
    for (size_t next = 0; next < variants.size(); ++next) {
      const std::string variant = join_path(directory, variants[next]);
      if (!status_of(lookup_.on_disk(variant))) continue;
      take(join_path(variant, name), needer);
      take_legacy_variants(variant, variants.subspan(next + 1), name, needer);
    }
  }

  bool take_from(const Paths& directories, const std::string& name, const Object& needer) {
    return std::any_of(directories.begin(), directories.end(), [&](const std::string& directory) {
      // Which of these the loader prefers depends on the processor.
      const std::string variants = join_path(directory, "glibc-hwcaps");
      for (const std::string& level : list_directory(lookup_.on_disk(variants)).value_or(Paths())) {
        take(join_path(join_path(variants, level), name), needer);
      }
      if (!musl_) take_legacy_variants(directory, kLegacyVariants, name, needer);
      return take(join_path(directory, name), needer);
    });
  }

  void find(const std::string& name, const Object& needer) {
    if (name.find('/') != std::string::npos) {
      for (const std::string& path : expand(name, needer)) take(path, needer);
      return;
    }
    if (take_from(redirections(needer), name, needer)) return;
    // The system's C library needs nothing else. Most small programs end here, without the cache being read.
    if (!with_system_ && name == "libc.so.6" && in_system_directory(program_.elf->interpreter)) return;

    if (!musl_ && !cache_) cache_ = read_small_file(kLoaderCache).value_or("");
    bool cached = false;
    for (const std::string& path : look_up_in_loader_cache(musl_ ? std::string_view() : *cache_, name)) {
      cached = take(path, needer) || cached;
    }
    if (!cached) take_from(default_directories(needer), name, needer);
  }

  const Program& program_;
  const Environment& environment_;
  const Lookup& lookup_;
  const bool with_system_;
  const bool musl_;
  Resolver resolver_{this_machine()};
  Paths library_path_;
  std::optional<std::string> cache_;
  std::deque<Object> objects_;
  std::set<std::string> seen_;
  std::set<std::string> taken_;
  size_t attempts_ = 0;
  LoaderFiles found_;
};

}  // namespace

LoaderFiles find_loader_files(const Program& program, const Environment& environment, const Lookup& lookup,
                              bool with_system) {
  return Walk(program, environment, lookup, with_system).run();
}

}  // namespace sbx
