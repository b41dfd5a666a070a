#include "changes/lending.hpp"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "changes/change.hpp"
#include "util/content.hpp"
#include "util/error.hpp"
#include "util/modes.hpp"
#include "util/opened_for_writing.hpp"

namespace sbx::changes {
namespace {

constexpr char kOriginMark[] = "user.overlay.origin";

bool has_other_attributes(int file, mode_t mode) {
  constexpr int kUsersFlags = FS_SECRM_FL | FS_UNRM_FL | FS_SYNC_FL | FS_NODUMP_FL | FS_NOATIME_FL | FS_NOCOW_FL;
  int flags = 0;
  if (ioctl(file, FS_IOC_GETFLAGS, &flags) == 0 && (flags & kUsersFlags) != 0) return true;
  char names[sizeof kOriginMark];
  const ssize_t length = flistxattr(file, names, sizeof names);
  // Its owner can take the mark off only if it is writable.
  const bool has_just_mark =
      length == sizeof names && std::memcmp(names, kOriginMark, sizeof names) == 0 && (mode & S_IWUSR) != 0;
  return length != 0 && !has_just_mark;
}

// A process that has outlived its sandbox unnoticed may have it open. The kernel gives no read lease then.
bool may_have_a_writer(int file) {
  return fcntl(file, F_SETLEASE, F_RDLCK) != 0 || fcntl(file, F_SETLEASE, F_UNLCK) != 0;
}

bool would_inherit_more(const struct stat& file, int directory) {
  const Fd opened = open_at(directory, ".", O_RDONLY | O_DIRECTORY);
  struct stat status {};
  if (fstat(opened.get(), &status) != 0) return true;
  const gid_t group = (status.st_mode & S_ISGID) != 0 ? status.st_gid : getegid();
  return (group != file.st_gid && geteuid() != 0) ||
         fgetxattr(opened.get(), "system.posix_acl_default", nullptr, 0) > 0;
}

std::string lending_note(const Slot& slot) { return slot.path + "/lending"; }

void replace_by_copy(const Slot& slot, int directory, const std::string& path, const struct stat& file) {
  const std::string draft = slot.path + "/recalled";
  const timespec times[] = {file.st_atim, file.st_mtim};
  unlink(draft.c_str());
  copy_to_new_file(open_despite_mode(directory, last_name(path)), draft);
  // It may stem from an original, which a later run may hide.
  require(setxattr(draft.c_str(), kOriginMark, "", 0, 0), "mark the copy of", path.c_str());
  if (geteuid() == 0) require(chown(draft.c_str(), file.st_uid, file.st_gid), "give away", path.c_str());
  require(chmod(draft.c_str(), file.st_mode & kModeBits), "set the mode of", path.c_str());
  require(utimensat(AT_FDCWD, draft.c_str(), times, 0), "set the times of", path.c_str());
  const OpenedForWriting opened(directory);
  require(renameat(AT_FDCWD, draft.c_str(), directory, last_name(path)), "replace", path.c_str());
}

void recall_in(const Slot& slot, Beneath& upper, const std::string& prefix) {
  const auto entries = list_entries_at(upper.directory_of(prefix), ".");
  if (!entries) require(-1, "list", upper.whole(prefix).c_str());
  for (const auto& [name, type] : *entries) {
    const std::string path = prefix + name;
    if (S_ISDIR(type)) recall_in(slot, upper, path + '/');
    if (!S_ISREG(type)) continue;
    const auto file = upper.status_of(path);
    if (!file) require(-1, "examine", upper.whole(path).c_str());
    if (file->st_nlink > 1) replace_by_copy(slot, upper.directory_of(path), path, *file);
  }
}

}  // namespace

bool is_as_good_as_a_copy(int file, const struct stat& status, int directory) {
  return status.st_nlink == 1 && (status.st_mode & kModeBits) == mode_to_apply(status) &&
         !has_other_attributes(file, status.st_mode) && !would_inherit_more(status, directory) &&
         !may_have_a_writer(file);
}

void remove_overlays_mark(int file, const std::string& path) {
  if (fremovexattr(file, kOriginMark) != 0 && errno != ENODATA && errno != EACCES)
    require(-1, "take the overlay's mark off", path.c_str());
}

bool begin_lending(const Slot& slot) {
  const std::string note = lending_note(slot);
  if (link_status_of(note)) return false;
  require(mknod(note.c_str(), S_IFREG | 0600, 0), "write", note.c_str());
  require(fsync(open_path(slot.path.c_str(), O_RDONLY).get()), "write", note.c_str());
  return true;
}

void end_lending(const Slot& slot) {
  const std::string note = lending_note(slot);
  if (unlink(note.c_str()) != 0 && errno != ENOENT) require(-1, "remove", note.c_str());
}

void recall_lent_files(const Slot& slot) {
  if (!link_status_of(lending_note(slot))) return;
  Beneath upper(slot.upper());
  recall_in(slot, upper, "");
  require(syncfs(upper.open("", O_RDONLY).get()), "write out", slot.path.c_str());
  end_lending(slot);
}

}  // namespace sbx::changes
