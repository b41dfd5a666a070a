#include "changes/lending.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>

#include "util/beneath.hpp"
#include "util/content.hpp"
#include "util/error.hpp"
#include "util/opened_for_writing.hpp"

namespace sbx::changes {
namespace {

std::string lending_note(const Slot& slot) { return slot.path + "/lending"; }

void replace_by_copy(const Slot& slot, int directory, const std::string& path, const struct stat& file) {
  const std::string draft = slot.path + "/recalled";
  const timespec times[] = {file.st_atim, file.st_mtim};
  unlink(draft.c_str());
  copy_to_new_file(open_despite_mode(directory, last_name(path)), draft);
  // It may stem from an original, which a later run may hide.
  require(setxattr(draft.c_str(), "user.overlay.origin", "", 0, 0), "mark the copy of", path.c_str());
  if (geteuid() == 0) require(chown(draft.c_str(), file.st_uid, file.st_gid), "give away", path.c_str());
  require(chmod(draft.c_str(), file.st_mode & ALLPERMS), "set the mode of", path.c_str());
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
