#include "observe/file_access.hpp"

#include <linux/openat2.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "host/local.hpp"
#include "query/known_files.hpp"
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

bool refuses_to_replace(const Call& call) {
  return call.is("renameat2") && (call.arguments[4] & RENAME_NOREPLACE) != 0;
}

bool describe(const Row& row, const Call& call, FileAccess& access) {
  if (row.action <= Action::creat) return describe_open(flags_of(row, call), access);
  if (row.action == Action::execute) access.needs = kReadExecute;
  if (row.action == Action::truncate) access.needs = Permission::write;
  access.changes_entry = row.action == Action::make || row.action == Action::remove || row.action == Action::replace;
  access.may_create = row.action == Action::make || row.action == Action::replace;
  access.must_be_new = row.action == Action::make || (row.action == Action::replace && refuses_to_replace(call));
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

// Empty if the directory is none of the file system's.
std::string spelling_of(const Call& call, int directory, const std::string& name) {
  const std::string base =
      name.starts_with('/') ? "/" : target_of(call.proc(directory == AT_FDCWD ? "cwd" : text_of("fd/{}", directory)));
  return base.starts_with('/') ? without_pid(join_path(base, name)) : "";
}

bool changes_anything(const FileAccess& access) {
  return access.changes_entry || access.changes_metadata || access.needs.has_any(kModifying);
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
  const int mode = needs.has(Permission::execute) ? X_OK
                                                  : (needs.has_any({Permission::read, Permission::list}) ? R_OK : 0) |
                                                        (needs.has(Permission::write) ? W_OK : 0);
  return permits(handle, mode);
}

bool FileAccess::is_on_read_only_mount() const {
  struct statvfs mount {};
  return fstatvfs((changes_entry ? directory : handle).get(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0;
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

bool FileView::find(const Call& call, FileAccess& access) {
  if (!access.path.starts_with('/') || names_a_descriptor(access.path)) return false;
  if (!root_.valid()) root_ = open_path(call.proc("root").c_str(), O_PATH);
  const int flags = access.follows_link ? 0 : O_NOFOLLOW;
  access.handle = is_within(access.path, "/proc/self")
                      ? open_path(call.proc(relative_to(access.path, "/proc/self")).c_str(), O_PATH | flags)
                      : open_inside(access.path, flags);
  access.error = access.handle.error();
  if (access.error == 0) {
    fstat(access.handle.get(), &access.file);
    access.path = without_pid(target_of(path_of_descriptor(access.handle.get())));
  } else if (follows_broken_links || access.may_create) {
    const std::string root = path_of_descriptor(root_.get());
    Resolver inside(this_machine(), [&](const std::string& path) { return root + path; });
    access.path = access.follows_link ? inside.resolve(access.path).path
                                      : join_path(inside.resolve(parent_of(access.path)).path, base_name(access.path));
  }
  if (access.error == ENOENT && access.may_create) {
    access.changes_entry = true;
    access.verb = Verb::create;
  }
  if (access.changes_entry) access.directory = open_inside(std::string(parent_of(access.path)), O_DIRECTORY);
  if (access.error != 0 && access.directory.valid()) {
    access.path = join_path(target_of(path_of_descriptor(access.directory.get())), base_name(access.path));
  }
  if (S_ISDIR(access.file.st_mode) && access.verb == Verb::read) {
    access.verb = Verb::list;
    access.needs = Permission::list;
  }
  return access.path.starts_with('/');
}

std::vector<FileAccess> FileView::named_by(const Call& call) {
  std::vector<FileAccess> accesses;
  for (const Row& row : kRows) {
    if (row.call != call.id) continue;
    const std::string name = call.string_at(row.path);
    if (name.empty()) continue;
    FileAccess& access = accesses.emplace_back(FileAccess{row.verb});
    access.follows_link = describe(row, call, access);
    access.path = spelling_of(call, row.at ? call.number_at(row.path - 1U) : AT_FDCWD, name);
  }
  return accesses;
}

std::vector<FileAccess> FileView::look_up(const Call& call, std::vector<FileAccess> named) {
  constexpr size_t kMostScripts = 5;
  std::erase_if(named, [&](FileAccess& access) { return !find(call, access); });
  while (!named.empty() && named.size() < kMostScripts && named.back().verb == Verb::execute &&
         named.back().error == 0) {
    const Execution execution = execution_of(path_of_descriptor(named.back().handle.get()));
    named.back().is_dynamic_program = execution.is_dynamic;
    auto next = look_up(call, execution.interpreter.value_or(""), {Verb::execute, kReadExecute});
    if (!next) break;
    named.push_back(std::move(*next));
  }
  return named;
}

std::optional<FileAccess> FileView::look_up(const Call& call, const std::string& name, FileAccess access) {
  if (name.empty()) return std::nullopt;
  access.path = spelling_of(call, AT_FDCWD, name);
  return find(call, access) ? std::optional(std::move(access)) : std::nullopt;
}

void FileView::note_done(const std::vector<FileAccess>& accesses) {
  for (const FileAccess& access : accesses) {
    if (!access.changes_entry || access.verb == Verb::link || !access.is_possible()) continue;
    if (!access.may_create) made_.erase(access.path);
    if (access.may_create && find_enclosing(made_, access.path) == made_.end()) made_.insert(access.path);
  }
}

query::FileQuestion FileView::question_for(const FileAccess& access) const {
  const auto made = made_.empty() ? made_.end() : find_enclosing(made_, access.path);
  return {access.path,
          access.needs,
          access.changes_entry,
          access.changes_metadata,
          access.may_create,
          access.must_be_new,
          access.verb == Verb::connect,
          access.error,
          access.file.st_mode,
          made != made_.end() ? *made : "",
          [&access] { return access.is_possible(); },
          [&access] { return access.is_on_read_only_mount(); }};
}

kernel::SyscallSet file_calls(bool with_looking) {
  kernel::SyscallSet calls;
  for (const Row& row : kRows) {
    if (with_looking || row.action != Action::look) calls.add(row.call);
  }
  return calls;
}

bool is_harmless_probe(const FileAccess& access) { return query::is_probed(access.path, changes_anything(access)); }

bool is_cosmetic(const FileAccess& access) { return !changes_anything(access) && query::is_cosmetic(access.path); }

}  // namespace sbx::observe
