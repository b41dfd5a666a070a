#include "control/mount_point.hpp"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "child/mounts.hpp"
#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx::control {
namespace {

constexpr mode_t kOpenCover = 0555;

struct stat status_at(const Fd& fd) {
  struct stat status {};
  require(fstat(fd.get(), &status), "examine a file in the sandbox");
  return status;
}

bool is_read_only_in_memory(const Fd& fd) {
  struct statfs system {};
  return fstatfs(fd.get(), &system) == 0 && system.f_type == TMPFS_MAGIC && (system.f_flags & ST_RDONLY) != 0;
}

}  // namespace

// A private root, or the cover of a hidden directory, is read-only for the programs alone.
Fd MountPoint::writable_view_of(const Fd& directory, std::string_view path) const {
  const mode_t mode = status_at(directory).st_mode & 07777;
  const bool is_own = sandbox_.layout.enclosing(path).second.is_own() || mode == 0 || mode == kOpenCover;
  if (!is_own || !is_read_only_in_memory(directory)) return open_at(directory.get(), ".", O_PATH);
  Fd twin(child::make_writable_twin(directory.get()));
  if (mode == 0 && twin.valid()) require(fchmodat(twin.get(), ".", kOpenCover, 0), "open up a hidden directory");
  return twin;
}

// Another run of a box may mount there too, and removing the place would drop that mount.
void MountPoint::note_made(std::string_view path, Made made) {
  if (sandbox_.layout.enclosing(path).second.kind != Mount::Kind::persistent) made_.push_back(std::move(made));
}

Fd MountPoint::enter(const Fd& parent, const std::string& path, mode_t type) {
  const std::string name(base_name(path));
  Fd found = open_at(parent.get(), name.c_str(), O_PATH | O_NOFOLLOW);
  if (found.error() == ENOENT) {
    Fd writable = writable_view_of(parent, parent_of(path));
    const mode_t mode = is_read_only_in_memory(parent) ? kOpenCover : 0755;
    require(
        S_ISDIR(type) ? mkdirat(writable.get(), name.c_str(), mode) : mknodat(writable.get(), name.c_str(), S_IFREG, 0),
        "make a place in the sandbox for", path.c_str());
    note_made(path, {std::move(writable), name, type});
    found = open_at(parent.get(), name.c_str(), O_PATH | O_NOFOLLOW);
  } else if (S_ISDIR(type) && sandbox_.layout.whiteouts.end() != find_enclosing(sandbox_.layout.whiteouts, path)) {
    // Another addition may have made it, and go first.
    note_made(path, {open_at(parent.get(), ".", O_PATH), name, type});
  }
  require(check(found.get(), "open, in the sandbox,", path.c_str()));
  const mode_t there = status_at(found).st_mode;
  if (S_ISLNK(there) || S_ISDIR(there) != S_ISDIR(type))
    fail("in the sandbox {} is {}; remove that first", path,
         S_ISLNK(there)   ? "a link"
         : S_ISDIR(there) ? "a directory"
                          : "a file");
  if (!sandbox_.hides_newcomer(path) || is_mount_root(found.get())) return found;
  // The init has not got round to it. It would cover the new mount, or else leave this bare when that has gone.
  const Fd cover(S_ISDIR(there) ? child::make_blank_directory()
                                : child::make_blank_file(open_path("/dev/null", O_PATH).get()));
  require(check(cover.valid() ? child::attach_at(cover.get(), found.get()) : cover.get(), "hide", path.c_str()));
  return open_at(parent.get(), name.c_str(), O_PATH | O_NOFOLLOW);
}

Fd MountPoint::make(const std::string& path, mode_t type) {
  if (path == "/") return open_path("/", O_PATH);
  return enter(make(std::string(parent_of(path)), S_IFDIR), path, type);
}

void MountPoint::make_link(const Symlink& link) {
  const Fd there = open_resolved(AT_FDCWD, link.path.c_str(), O_PATH | O_NOFOLLOW);
  // One that is younger than the sandbox has a cover, or is about to get one.
  if (there.valid() && sandbox_.hides_newcomer(link.path) &&
      (S_ISCHR(status_at(there).st_mode) || (S_ISLNK(status_at(there).st_mode) && !is_mount_root(there.get())))) {
    const Fd copy(child::make_text_file(link.target, true));
    require(check(copy.valid() ? child::attach_at(copy.get(), there.get()) : copy.get(), "show", link.path.c_str()));
  }
  if (there.error() != ENOENT) return;
  const std::string directory(parent_of(link.path));
  const std::string name(base_name(link.path));
  Fd writable = writable_view_of(make(directory, S_IFDIR), directory);
  require(symlinkat(link.target.c_str(), writable.get(), name.c_str()), "make, in the sandbox, the link",
          link.path.c_str());
  note_made(link.path, {std::move(writable), name, S_IFLNK});
}

void MountPoint::remove_what_was_made() {
  for (; !made_.empty(); made_.pop_back()) {
    const auto& [parent, name, type] = made_.back();
    struct stat now {};
    if (fstatat(parent.get(), name.c_str(), &now, AT_SYMLINK_NOFOLLOW) == 0 &&
        (now.st_mode & S_IFMT) == (type & S_IFMT) && (!S_ISREG(type) || now.st_size == 0))
      unlinkat(parent.get(), name.c_str(), S_ISDIR(type) ? AT_REMOVEDIR : 0);
  }
}

bool is_in_view(const std::string& path) {
  const Fd found = open_resolved(AT_FDCWD, path.c_str(), O_PATH);
  if (!found.valid()) return false;
  const mode_t mode = status_at(found).st_mode;
  return !S_ISCHR(mode) && ((mode & S_IWUSR) != 0 || !is_read_only_in_memory(found));
}

}  // namespace sbx::control
