#include "changes/replace.hpp"

#include <linux/fs.h>
#include <unistd.h>

#include <climits>
#include <cstdio>

#include "changes/lending.hpp"
#include "util/content.hpp"
#include "util/error.hpp"
#include "util/modes.hpp"
#include "util/opened_for_writing.hpp"
#include "util/progress.hpp"
#include "util/times.hpp"

namespace sbx::changes {
namespace {

using Kind = Change::Kind;

constexpr std::string_view kChanged = "was changed meanwhile";
constexpr std::string_view kNotEmpty = "holds other files";

// A negated errno.
long rename_in(int directory, const char* from, const char* to, unsigned flags) {
  return kernel::call(SYS_renameat2, directory, from, directory, to, flags);
}

std::optional<struct stat> status_in(int directory, const char* name) {
  struct stat file {};
  return fstatat(directory, name, &file, AT_SYMLINK_NOFOLLOW) == 0 ? std::optional(file) : absent_because(errno, name);
}

// One change, in its open directory. Each action returns why it left the path alone, or nothing if it did not.
class Substitution {
 public:
  Substitution(const Batch& batch, const Change& change, int directory, Beneath& source, Saving* saving)
      : batch_(batch), change_(change), directory_(directory), source_(source), saving_(saving) {}

  std::string_view run() {
    const OpenedForWriting opened(directory_);
    if (change_.is_directory()) return change_.kind == Kind::deleted ? remove_directory() : make_directory();
    draft_ = saving_ != nullptr ? saving_->draft_name(path_) : kDraftName;
    if (change_.kind == Kind::deleted) return remove();
    try {
      const Fd lent = open_to_lend();
      const bool is_added = change_.kind == Kind::added;
      const bool is_lent = lent.valid() && link_from_source(is_added ? name_ : draft_.c_str());
      if (!is_lent) write_draft();
      const std::string_view result = !is_added ? exchange() : is_lent ? "" : add();
      if (is_lent && result.empty()) remove_overlays_mark(lent.get(), path_);
      return result;
    } catch (const Error&) {
      if (!is_original_aside_) unlinkat(directory_, draft_.c_str(), 0);
      throw;
    }
  }

 private:
  std::string_view remove_directory() const {
    if (unlinkat(directory_, name_, AT_REMOVEDIR) == 0 || errno == ENOENT) return {};
    if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR) require(-1, "remove", path_.c_str());
    return errno == ENOTDIR ? kChanged : kNotEmpty;
  }

  // Another overlay may have made it.
  std::string_view make_directory() const {
    if (change_.kind == Kind::added && mkdirat(directory_, name_, S_IRWXU) == 0) {
      set_owner(name_);
      return {};
    }
    if (change_.kind == Kind::added && errno != EEXIST) require(-1, "make", path_.c_str());
    const auto there = status_in(directory_, name_);
    return there && S_ISDIR(there->st_mode) ? "" : kChanged;
  }

  // Only root can give a file away, and others only to a group of their own.
  void set_owner(const char* name) const {
    static const Account own{geteuid(), getegid()};
    const struct stat& now = change_.now;
    if (own.uid != 0 && (now.st_gid == own.gid || !batch_.is_users_own)) return;
    const uid_t owner = own.uid == 0 ? now.st_uid : own.uid;
    // EINVAL is an owner whom this user namespace does not know.
    if (fchownat(directory_, name, owner, now.st_gid, AT_SYMLINK_NOFOLLOW) != 0 && own.uid == 0 && errno != EINVAL)
      require(-1, "give away", path_.c_str());
  }

  Fd open_to_lend() const {
    if (!change_.may_be_lent || !S_ISREG(change_.now.st_mode)) return {};
    Fd file = source_.try_open(change_.in_source(), O_RDONLY);
    return file.valid() && is_as_good_as_a_copy(file.get(), change_.now, directory_) ? std::move(file) : Fd();
  }

  bool link_from_source(const char* name) const {
    return linkat(source_.directory_of(change_.in_source()), last_name(change_.in_source()), directory_, name, 0) == 0;
  }

  void write_draft() const {
    const struct stat& now = change_.now;
    const char* const draft = draft_.c_str();
    const timespec times[] = {now.st_atim, now.st_mtim};
    if (saving_ == nullptr) unlinkat(directory_, draft, 0);
    if (S_ISLNK(now.st_mode)) {
      const std::string target = source_.content_of(change_.in_source(), now, PATH_MAX).value();
      require(symlinkat(target.c_str(), directory_, draft), "write", path_.c_str());
      set_owner(draft);
      require(utimensat(directory_, draft, times, AT_SYMLINK_NOFOLLOW), "set the times of", path_.c_str());
      return;
    }
    if (S_ISFIFO(now.st_mode)) require(mkfifoat(directory_, draft, 0600), "write", path_.c_str());
    const Fd file =
        open_at(directory_, draft, O_RDWR | O_NOFOLLOW | (S_ISREG(now.st_mode) ? O_CREAT | O_EXCL : 0), 0600);
    require(check(file.get(), "write", path_.c_str()));
    if (S_ISREG(now.st_mode)) {
      const Fd content = open_despite_mode(source_.directory_of(change_.in_source()), last_name(change_.in_source()));
      require(check(content.get(), "open the new version of", path_.c_str()));
      copy_content(content.get(), file.get(), path_);
    }
    set_owner(draft);
    require(fchmod(file.get(), batch_.is_users_own ? now.st_mode & kModeBits : mode_to_apply(now)), "set the mode of",
            path_.c_str());
    require(futimens(file.get(), times), "set the times of", path_.c_str());
  }

  std::string_view drop_draft(std::string_view result) const {
    require(unlinkat(directory_, draft_.c_str(), 0), "remove the draft of", path_.c_str());
    return result;
  }

  // NFS has no flags for renaming, so there a look comes first.
  long rename_to_free_name() const {
    const long result = rename_in(directory_, draft_.c_str(), name_, RENAME_NOREPLACE);
    if (result != -EINVAL) return result;
    return status_in(directory_, name_) ? -EEXIST : rename_in(directory_, draft_.c_str(), name_, 0);
  }

  std::string_view add() const {
    const long result = rename_to_free_name();
    if (result == -EEXIST) return drop_draft(kChanged);
    require(check(result, "write", path_.c_str()));
    return {};
  }

  // Replacing one of a file's names moves the change time of the others.
  bool save_if_unchanged() const {
    const auto file = status_in(directory_, name_);
    return file && is_same_version(*file, change_.old) &&
           (change_.old.st_nlink > 1 || is_same_time(file->st_ctim, change_.old.st_ctim)) &&
           saving_->save(directory_, name_, path_, change_.old);
  }

  // No call replaces a file only if it is a given one. So it is put aside, and looked at once more there.
  bool is_what_was_saved() const {
    const auto aside = status_in(directory_, draft_.c_str());
    return aside && is_same_version(*aside, change_.old);
  }

  std::string_view exchange() {
    if (!save_if_unchanged()) return drop_draft(kChanged);
    const long result = rename_in(directory_, draft_.c_str(), name_, RENAME_EXCHANGE);
    if (result == -ENOENT) return drop_draft(kChanged);
    require(
        check(result == -EINVAL ? rename_in(directory_, draft_.c_str(), name_, 0) : result, "replace", path_.c_str()));
    if (result == -EINVAL) return {};
    is_original_aside_ = true;
    if (is_what_was_saved()) return drop_draft({});
    require(check(rename_in(directory_, draft_.c_str(), name_, RENAME_EXCHANGE), "put back", path_.c_str()));
    // In that moment, somebody may have written to the new file or put a third in its place.
    const auto draft = status_in(directory_, draft_.c_str());
    const bool is_own =
        draft && draft->st_size == change_.now.st_size && is_same_time(draft->st_mtim, change_.now.st_mtim);
    if (!is_own) fail("{} keeps changing; run this again when it has stopped", path_);
    return drop_draft(kChanged);
  }

  std::string_view remove() const {
    if (!save_if_unchanged()) return kChanged;
    const long result = rename_in(directory_, name_, draft_.c_str(), 0);
    if (result == -ENOENT) return kChanged;
    // Even a name can take space, which the deletion is to make.
    if (result == -ENOSPC && unlinkat(directory_, name_, 0) == 0) return {};
    require(check(result, "remove", path_.c_str()));
    if (is_what_was_saved()) return drop_draft({});
    require(check(rename_to_free_name(), "put back", path_.c_str()));
    return kChanged;
  }

  const Batch& batch_;
  const Change& change_;
  const int directory_;
  Beneath& source_;
  Saving* const saving_;
  const char* const name_ = last_name(change_.path);
  const std::string path_ = join_path(batch_.root, change_.path);
  std::string draft_;
  bool is_original_aside_ = false;
};

// Last, and from the inside out, because a directory may be closed to writing, and each entry moves its time.
void finish_directories(const Batch& batch, const std::vector<const Change*>& directories, Beneath& tree) {
  for (auto next = directories.rbegin(); next != directories.rend(); ++next) {
    const Change& change = **next;
    const Fd directory = tree.open(change.path, O_PATH | O_DIRECTORY);
    const std::string handle = path_of_descriptor(directory.get());
    const timespec times[] = {change.now.st_atim, change.now.st_mtim};
    const mode_t inherited = status_of(handle).value_or(change.old).st_mode & S_ISGID;
    const mode_t mode = batch.is_users_own ? change.now.st_mode & kModeBits : mode_to_apply(change.now) | inherited;
    require(chmod(handle.c_str(), mode), "set the mode of", tree.whole(change.path).c_str());
    if (change.kind == Kind::added)
      require(utimensat(AT_FDCWD, handle.c_str(), times, 0), "set the times of", tree.whole(change.path).c_str());
  }
}

}  // namespace

std::vector<Conflict> replace_files(const Batch& batch, Saving* saving) {
  if (batch.changes.empty()) return {};
  Beneath tree(batch.root);
  Beneath source(batch.source);
  Progress progress("writing", batch.changes.size());
  std::vector<Conflict> conflicts;
  std::vector<const Change*> directories;
  std::set<std::string_view> deleted;
  for (const Change& change : batch.changes) {
    progress.step();
    const int directory = tree.directory_of(change.path);
    if (directory != -ENOENT && directory != -ENOTDIR)
      require(check(directory, "open the directory of", change.path.c_str()));
    const bool is_known = saving == nullptr || saving->has(tree.whole(change.path));
    const std::string_view reason =
        directory < 0 || !is_known ? kChanged : Substitution(batch, change, directory, source, saving).run();
    if (reason.empty()) {
      if (change.is_directory() && change.kind != Kind::deleted) directories.push_back(&change);
      if (change.kind == Kind::deleted) deleted.insert(change.path);
      continue;
    }
    if (!is_known) continue;  // the first half of a change of type has failed
    conflicts.push_back({tree.whole(change.path), reason});
    // If only the second half of a change of type fails, the first has still to be undone.
    if (saving != nullptr && !deleted.contains(change.path)) saving->withdraw(conflicts.back().path);
  }
  finish_directories(batch, directories, tree);
  return conflicts;
}

}  // namespace sbx::changes
