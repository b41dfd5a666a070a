#include "observe/file_access.hpp"

#include <linux/openat2.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "util/files.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace sbx::observe {
namespace {

enum class Action : uint8_t { open, open_with_how, creat, execute, truncate, make, remove, replace, metadata, look };

// In an "at" call, the directory comes just before the path.
struct Row {
  kernel::SyscallId call;
  uint8_t path;
  bool at;
  Action action;
  Verb verb;
};

consteval Row row(std::string_view name, uint8_t path, Action action, Verb verb) {
  const bool at =
      name != "creat" && name != "stat" && (name.ends_with("at") || name.ends_with("at2") || name == "statx");
  return {kernel::syscall_id(name), path, at && path > 0, action, verb};
}

constexpr Row kRows[] = {
    row("open", 0, Action::open, Verb::read),
    row("openat", 1, Action::open, Verb::read),
    row("openat2", 1, Action::open_with_how, Verb::read),
    row("creat", 0, Action::creat, Verb::write),
    row("truncate", 0, Action::truncate, Verb::write),
    row("execve", 0, Action::execute, Verb::execute),
    row("execveat", 1, Action::execute, Verb::execute),
    row("mkdir", 0, Action::make, Verb::create),
    row("mkdirat", 1, Action::make, Verb::create),
    row("mknod", 0, Action::make, Verb::create),
    row("mknodat", 1, Action::make, Verb::create),
    row("symlink", 1, Action::make, Verb::create),
    row("symlinkat", 2, Action::make, Verb::create),
    row("link", 1, Action::make, Verb::create),
    row("linkat", 3, Action::make, Verb::create),
    row("link", 0, Action::remove, Verb::link),
    row("linkat", 1, Action::remove, Verb::link),
    row("unlink", 0, Action::remove, Verb::remove),
    row("unlinkat", 1, Action::remove, Verb::remove),
    row("rmdir", 0, Action::remove, Verb::remove),
    row("rename", 0, Action::remove, Verb::rename),
    row("rename", 1, Action::replace, Verb::create),
    row("renameat", 1, Action::remove, Verb::rename),
    row("renameat", 3, Action::replace, Verb::create),
    row("renameat2", 1, Action::remove, Verb::rename),
    row("renameat2", 3, Action::replace, Verb::create),
    row("chmod", 0, Action::metadata, Verb::change),
    row("fchmodat", 1, Action::metadata, Verb::change),
    row("fchmodat2", 1, Action::metadata, Verb::change),
    row("chown", 0, Action::metadata, Verb::change),
    row("fchownat", 1, Action::metadata, Verb::change),
    row("utimensat", 1, Action::metadata, Verb::change),
    row("setxattr", 0, Action::metadata, Verb::change),
    row("stat", 0, Action::look, Verb::stat),
    row("newfstatat", 1, Action::look, Verb::stat),
    row("statx", 1, Action::look, Verb::stat),
    row("access", 0, Action::look, Verb::stat),
    row("faccessat", 1, Action::look, Verb::stat),
    row("faccessat2", 1, Action::look, Verb::stat),
    row("chdir", 0, Action::look, Verb::enter),
};

std::string target_of(const std::string& link) { return link_target_at(AT_FDCWD, link); }

uint64_t flags_of(const Row& row, const Call& call) {
  if (row.action == Action::creat) return O_WRONLY | O_CREAT | O_TRUNC;
  if (row.action == Action::open) return static_cast<uint32_t>(call.arguments[row.path + 1U]);
  open_how how{};
  call.bytes_at(row.path + 1U, sizeof how).copy(reinterpret_cast<char*>(&how), sizeof how);
  return how.flags;
}

// Returns whether the last symlink is followed.
bool describe_open(uint64_t flags, FileAccess& access) {
  if ((flags & O_PATH) != 0) {
    access.verb = Verb::stat;
    return (flags & O_NOFOLLOW) == 0;
  }
  if ((flags & O_ACCMODE) != O_WRONLY) access.needs |= Permission::read;
  if ((flags & (O_ACCMODE | O_TRUNC)) != 0) {
    access.needs |= Permission::write;
    access.verb = Verb::write;
  }
  if ((flags & O_TMPFILE) == O_TMPFILE) access.needs |= Permission::create;
  access.may_create = (flags & O_CREAT) != 0;
  access.must_be_new = access.may_create && (flags & O_EXCL) != 0;
  access.replaces_content = (flags & O_TRUNC) != 0;
  return (flags & O_NOFOLLOW) == 0 && !access.must_be_new;
}

bool describe(const Row& row, const Call& call, FileAccess& access) {
  if (row.action <= Action::creat) return describe_open(flags_of(row, call), access);
  if (row.action == Action::execute) access.needs = kReadExecute;
  if (row.action == Action::truncate) access.needs = Permission::write;
  access.changes_entry = row.action == Action::make || row.action == Action::remove || row.action == Action::replace;
  access.may_create = row.action == Action::make || row.action == Action::replace;
  access.must_be_new = row.action == Action::make;
  access.changes_metadata = row.action == Action::metadata;
  return !access.changes_entry;
}

// Whichever process's it is, only a rule for all of /proc covers it for every process.
std::string without_pid(std::string path) {
  std::string_view rest = path;
  if (!take_prefix(rest, "/proc/")) return path;
  const std::string_view name = take_field(rest, "/");
  return name == "thread-self" || parse_number(name, INT_MAX) ? join_path("/proc/self", rest) : path;
}

bool names_a_descriptor(std::string_view path) {
  return is_within(path, "/dev/fd") || path.starts_with("/dev/std") || is_beneath(path, "/proc/self/fd");
}

bool permits(const Fd& file, int mode) {
  const long result = kernel::call(SYS_faccessat2, file.get(), "", mode, AT_EMPTY_PATH | AT_EACCESS);
  return result != -EACCES && result != -EPERM;
}

}  // namespace

bool FileAccess::is_possible() const {
  if (error == 0 ? must_be_new || (S_ISLNK(file.st_mode) && !changes_entry) : error != ENOENT || !may_create)
    return false;
  if (changes_entry) return directory.valid() && permits(directory, W_OK | X_OK);
  if (S_ISDIR(file.st_mode) && needs.has_any({Permission::write, Permission::execute}) &&
      !needs.has(Permission::create))
    return false;
  if (changes_metadata) return geteuid() == 0 || geteuid() == file.st_uid;
  const int mode = needs.has(Permission::execute)
                       ? X_OK
                       : (needs.has(Permission::read) ? R_OK : 0) | (needs.has(Permission::write) ? W_OK : 0);
  return permits(handle, mode);
}

bool FileAccess::is_on_read_only_mount() const {
  struct statvfs mount {};
  return fstatvfs((changes_entry ? directory : handle).get(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0;
}

query::FileQuestion FileAccess::question() const {
  return {path,
          needs,
          changes_entry,
          changes_metadata,
          may_create,
          error,
          file.st_mode,
          [this] { return is_possible(); },
          [this] { return is_on_read_only_mount(); }};
}

std::string_view name_of(Verb verb) {
  constexpr std::string_view kNames[] = {"read",   "list",   "write", "execute", "create",  "link", "remove",
                                         "rename", "change", "stat",  "enter",   "connect", "bind"};
  static_assert(std::size(kNames) == static_cast<size_t>(Verb::bind) + 1);
  return kNames[static_cast<size_t>(verb)];
}

Fd FileView::open_inside(const std::string& path, int flags) const {
  const struct open_how how { static_cast<uint64_t>(flags | O_PATH | O_CLOEXEC), 0, RESOLVE_IN_ROOT };
  Fd opened(kernel::call(SYS_openat2, root_.get(), path.c_str(), &how, sizeof how));
  // An enclosing sandbox may withhold it. Then there are no views either, so the root is this process's own.
  return opened.error() == ENOSYS || opened.error() == EAGAIN
             ? open_at(root_.get(), ('.' + path).c_str(), flags | O_PATH)
             : std::move(opened);
}

std::optional<FileAccess> FileView::locate(const Call& call, int directory, const std::string& name, FileAccess access,
                                           bool follow) {
  if (name.empty()) return std::nullopt;
  if (!root_.valid()) root_ = open_path(call.proc("root").c_str(), O_PATH);
  const std::string base =
      name.starts_with('/') ? "/" : target_of(call.proc(directory == AT_FDCWD ? "cwd" : text_of("fd/{}", directory)));
  access.path = without_pid(join_path(base, name));
  if (!base.starts_with('/') || names_a_descriptor(access.path)) return std::nullopt;

  const bool is_own = is_within(access.path, "/proc/self") && access.path != "/proc/self/exe";
  const int flags = follow ? 0 : O_NOFOLLOW;
  access.handle = is_own || access.path == "/proc/self/exe"
                      ? open_path(call.proc(relative_to(access.path, "/proc/self")).c_str(), O_PATH | flags)
                      : open_inside(access.path, flags);
  access.error = access.handle.error();
  if (access.error == 0) {
    fstat(access.handle.get(), &access.file);
    access.path = without_pid(target_of(path_of_descriptor(access.handle.get())));
  }
  if (access.error == ENOENT && access.may_create) {
    access.changes_entry = true;
    access.verb = Verb::create;
  }
  if (access.changes_entry) access.directory = open_inside(std::string(parent_of(access.path)), O_DIRECTORY);
  if (access.error != 0 && access.directory.valid()) {
    access.path = join_path(target_of(path_of_descriptor(access.directory.get())), base_name(access.path));
  }
  if (S_ISDIR(access.file.st_mode) && access.verb == Verb::read) access.verb = Verb::list;
  return access.path.starts_with('/') ? std::optional(std::move(access)) : std::nullopt;
}

std::vector<FileAccess> FileView::accesses_of(const Call& call) {
  std::vector<FileAccess> accesses;
  for (const Row& row : kRows) {
    if (row.call != call.id) continue;
    FileAccess wanted{row.verb};
    const bool follow = describe(row, call, wanted);
    auto found = locate(call, row.at ? call.number_at(row.path - 1U) : AT_FDCWD, call.string_at(row.path),
                        std::move(wanted), follow);
    if (found) accesses.push_back(std::move(*found));
  }
  return accesses;
}

kernel::SyscallSet file_calls(bool with_looking) {
  kernel::SyscallSet calls;
  for (const Row& row : kRows) {
    if (with_looking || row.action != Action::look) calls.add(row.call);
  }
  return calls;
}

bool is_harmless_probe(const FileAccess& access) {
  constexpr std::string_view kAnyUse[] = {"/dev/tty", "/proc/self/coredump_filter", "/run/nscd", "/var/run/nscd"};
  constexpr std::string_view kReading[] = {
      "/proc/filesystems", "/proc/meminfo",   "/proc/cpuinfo",       "/proc/stat",           "/proc/cgroups",
      "/proc/sys",         "/proc/self/maps", "/proc/self/cgroup",   "/proc/self/mountinfo", "/proc/self/mounts",
      "/sys/fs/cgroup",    "/sys/fs/selinux", "/sys/devices/system", "/sys/kernel/mm"};
  const auto holds_it = [&](std::string_view tree) { return is_within(access.path, tree); };
  return std::ranges::any_of(kAnyUse, holds_it) ||
         (!access.needs.has(Permission::write) && std::ranges::any_of(kReading, holds_it));
}

bool is_cosmetic(const FileAccess& access) {
  constexpr std::string_view kParts[] = {"/locale", "/gconv/", "/zoneinfo/", "/etc/localtime"};
  const bool is_systems = is_beneath(access.path, "/usr") || is_beneath(access.path, "/etc");
  return is_systems && !access.changes_entry && !access.needs.has(Permission::write) &&
         std::ranges::any_of(kParts,
                             [&](std::string_view part) { return access.path.find(part) != std::string::npos; });
}

}  // namespace sbx::observe
