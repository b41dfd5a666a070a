#include "util/replacement.hpp"

#include <unistd.h>

#include <cstdio>

#include "util/error.hpp"
#include "util/files.hpp"
#include "util/modes.hpp"
#include "util/strings.hpp"

namespace sbx {

std::optional<std::string> read_regular_file(int directory, const std::string& path) {
  constexpr off_t kLimit = off_t{16} << 20;
  const Fd file = open_resolved(directory, path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!file.valid()) return absent_because(file.error(), path.c_str());
  struct stat status {};
  require(fstat(file.get(), &status), "examine", path.c_str());
  if (!S_ISREG(status.st_mode) || status.st_size > kLimit) return absent_because(EINVAL, path.c_str());
  return read_up_to(file.get(), kLimit, path);
}

void give_to_owner_of(int like, int file) {
  struct stat status {};
  if (geteuid() != 0) return;
  require(fstat(like, &status), "examine a file");
  // EINVAL is an owner whom this user namespace does not know.
  if (fchownat(file, "", status.st_uid, status.st_gid, AT_EMPTY_PATH) != 0 && errno != EINVAL)
    require(-1, "give away a file");
}

Fd make_and_open_directory(int directory, std::string_view path) {
  Fd current = open_at(directory, path.starts_with('/') ? "/" : ".", O_PATH | O_DIRECTORY);
  for (const std::string_view part : split(path, "/")) {
    if (!current.valid()) break;
    const std::string name(part);
    const bool is_new = mkdirat(current.get(), name.c_str(), S_IRWXU) == 0;
    const int error = errno;
    Fd next = open_at(current.get(), name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (next.error() == ENOENT && !is_new) return Fd(-error);
    if (is_new && next.valid()) give_to_owner_of(current.get(), next.get());
    current = std::move(next);
  }
  return current;
}

Replacement::Replacement(int directory, std::string name, std::string_view suffix, bool is_lock)
    : directory_(directory), name_(std::move(name)), draft_name_(name_ + std::string(suffix)) {
  require(check(directory_, "open the directory of", name_.c_str()));
  if (!is_lock) unlinkat(directory_, draft_name_.c_str(), 0);
  draft_ = open_at(directory_, draft_name_.c_str(), O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
}

Replacement::~Replacement() {
  if (draft_.valid()) unlinkat(directory_, draft_name_.c_str(), 0);
}

void Replacement::commit(std::string_view content) {
  require(check(draft_.valid() ? write_all(draft_.get(), content) : draft_.get(), "write", draft_name_.c_str()));
  const Fd old = open_at(directory_, name_.c_str(), O_PATH | O_NOFOLLOW);
  struct stat status {};
  const bool is_file = old.valid() && fstat(old.get(), &status) == 0 && S_ISREG(status.st_mode);
  give_to_owner_of(is_file ? old.get() : directory_, draft_.get());
  if (is_file) require(fchmod(draft_.get(), status.st_mode & kAccessBits), "set the mode of", name_.c_str());
  require(fsync(draft_.get()), "write", name_.c_str());
  require(renameat(directory_, draft_name_.c_str(), directory_, name_.c_str()), "replace", name_.c_str());
  draft_ = {};
}

}  // namespace sbx
