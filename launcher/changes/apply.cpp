#include "changes/apply.hpp"

#include <sys/sendfile.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>

#include "base/text.hpp"
#include "host/glob.hpp"
#include "host/local.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/tree.hpp"

namespace sbx::changes {
namespace {

using Kind = Change::Kind;

std::string directory_part(const std::string& path) { return path.substr(0, path.size() - base_name(path).size()); }

// The inode and its change time, which every edit moves.
std::string stamp_of(const std::string& path, const struct stat& file) {
  return text_of("{3}{0} {1}.{2}{3}{4}{3}", file.st_ino, file.st_ctim.tv_sec, file.st_ctim.tv_nsec, '\0', path);
}

std::set<std::string, PathOrder> hidden_from(const Slot& slot) {
  std::set<std::string, PathOrder> hidden;
  std::set<std::string, PathOrder> spared;
  for (const std::string& entry : common_hide_rules_of(slot)) {
    const std::string rule = entry.substr(entry.starts_with('!') ? 1 : 0);
    const size_t split = rule.find('\0');
    const auto paths = split == std::string::npos
                           ? std::vector{rule}
                           : expand_pattern(this_machine(), rule.substr(0, split), rule.substr(split + 1));
    for (const std::string& path : paths) {
      if (is_beneath(path, slot.target)) (entry.starts_with('!') ? spared : hidden).insert(path);
    }
  }
  for (const std::string& path : spared) hidden.erase(path);
  return hidden;
}

bool is_later(const timespec& a, const timespec& b) {
  return std::tie(a.tv_sec, a.tv_nsec) > std::tie(b.tv_sec, b.tv_nsec);
}

// It began as a copy of an original, and its directory on the host has been changed since.
bool was_copied_from_removed(const Slot& slot, const Change& change, const timespec& since) {
  if (lgetxattr(join_path(slot.upper(), change.path).c_str(), "user.overlay.origin", nullptr, 0) < 0) return false;
  std::optional<struct stat> directory;
  for (std::string path = join_path(slot.target, change.path); !directory;)
    directory = link_status_of(path = std::string(parent_of(path)));
  return is_later(directory->st_mtim, since);
}

// Moving a directory leaves the times of its files as they were. One that the overlay never copied was not there then.
bool lies_in_newcomer(const Slot& slot, std::string path, const timespec& since) {
  while (!(path = directory_part(path)).empty()) {
    path.pop_back();
    const std::string upper = join_path(slot.upper(), path);
    const bool is_known = lgetxattr(upper.c_str(), "user.overlay.origin", nullptr, 0) >= 0 ||
                          lgetxattr(upper.c_str(), "user.overlay.opaque", nullptr, 0) >= 0;
    const auto original = link_status_of(join_path(slot.target, path));
    if (!is_known && original && is_later(original->st_ctim, since)) return true;
  }
  return false;
}

// The sandbox may have opened a read-only directory to work in it, and closed it again.
class OpenedForWriting {
 public:
  explicit OpenedForWriting(int directory) : path_(path_of_descriptor(directory)), before_(status_of(path_)) {
    if (before_ && ((before_->st_mode & S_IWUSR) != 0 || chmod(path_.c_str(), before_->st_mode | S_IWUSR) != 0))
      before_.reset();
  }
  OpenedForWriting(const OpenedForWriting&) = delete;
  OpenedForWriting& operator=(const OpenedForWriting&) = delete;
  ~OpenedForWriting() {
    if (before_) chmod(path_.c_str(), before_->st_mode);
  }

 private:
  std::string path_;
  std::optional<struct stat> before_;
};

void write_draft(const Slot& slot, const Change& change, int directory) {
  const char* const path = change.path.c_str();
  if (S_ISLNK(change.now.st_mode)) {
    require(
        symlinkat(content_of(slot.upper(), change.path, change.now, PATH_MAX).value().c_str(), directory, kDraftName),
        "write", path);
    return;
  }
  if (S_ISFIFO(change.now.st_mode)) require(mkfifoat(directory, kDraftName, 0600), "write", path);
  const Fd draft =
      open_at(directory, kDraftName, O_RDWR | O_NOFOLLOW | (S_ISREG(change.now.st_mode) ? O_CREAT | O_EXCL : 0), 0600);
  require(check(draft.get(), "write", path));
  if (S_ISREG(change.now.st_mode)) {
    const Fd source = open_beneath(slot.upper(), change.path, O_RDONLY);
    while (require(sendfile(draft.get(), source.get(), nullptr, size_t{1} << 30), "write", path) > 0) continue;
    if (change.kind == Kind::changed) require(fsync(draft.get()), "write", path);
  }
  require(fchmod(draft.get(), mode_to_apply(change.now)), "set the mode of", path);
}

void apply_one(const Slot& slot, const Change& change) {
  const Fd directory = open_beneath(slot.target, directory_part(change.path), O_PATH | O_DIRECTORY);
  const OpenedForWriting opened(directory.get());
  const std::string name(base_name(change.path));
  const char* const path = change.path.c_str();
  if (change.kind == Kind::deleted) {
    require(unlinkat(directory.get(), name.c_str(), change.is_directory() ? AT_REMOVEDIR : 0), "remove", path);
    return;
  }
  if (change.is_directory() && change.kind == Kind::added)
    require(mkdirat(directory.get(), name.c_str(), S_IRWXU), "make", path);
  const char* const made = change.is_directory() ? name.c_str() : kDraftName;
  try {
    unlinkat(directory.get(), kDraftName, 0);
    if (!change.is_directory()) write_draft(slot, change, directory.get());
    if (geteuid() == 0)
      require(fchownat(directory.get(), made, change.now.st_uid, change.now.st_gid, AT_SYMLINK_NOFOLLOW), "give away",
              path);
    if (!change.is_directory())
      require(renameat(directory.get(), kDraftName, directory.get(), name.c_str()), "replace", path);
  } catch (const Error&) {
    unlinkat(directory.get(), kDraftName, 0);
    throw;
  }
}

// Last, and from the inside out, because a directory may be closed to writing.
void set_directory_modes(const Slot& slot, const std::vector<Change>& changes) {
  for (size_t index = changes.size(); index-- > 0;) {
    const Change& change = changes[index];
    if (change.kind == Kind::deleted || !change.is_directory()) continue;
    const Fd directory = open_beneath(slot.target, change.path, O_RDONLY | O_DIRECTORY);
    struct stat current {};
    require(fstat(directory.get(), &current), "examine", change.path.c_str());
    require(fchmod(directory.get(), mode_to_apply(change.now) | (current.st_mode & S_ISGID)), "set the mode of",
            change.path.c_str());
  }
}

// Their copies would hide later edits on the host, and their new change times are sbx's doing, not a conflict.
void forget_applied(const Slot& slot, const std::vector<Change>& changes) {
  std::string stamps = read_small_file(slot.path + "/applied").value_or("");
  for (const Change& change : changes) {
    if (change.is_directory()) continue;
    if (const auto file = link_status_of(join_path(slot.target, change.path))) stamps += stamp_of(change.path, *file);
  }
  replace_file(slot.path + "/applied", stamps);
  for (const Change& change : changes) {
    if (change.is_directory() || change.is_in_replaced_directory) continue;
    const Fd directory = open_beneath(slot.upper(), directory_part(change.path), O_PATH | O_DIRECTORY);
    unlinkat(directory.get(), std::string(base_name(change.path)).c_str(), 0);
  }
}

}  // namespace

std::vector<Conflict> conflicts_of(const Slot& slot, const std::vector<Change>& changes) {
  const timespec since = first_run_on(slot);
  const std::string applied = read_small_file(slot.path + "/applied").value_or("");
  const auto hidden = hidden_from(slot);
  // A file that the sandbox renamed, or that sbx is part of the way through applying, looks just the same.
  const bool is_first_attempt = !link_status_of(slot.path + "/applied");
  std::multiset<off_t> deleted_sizes;
  for (const Change& change : changes) {
    if (change.kind == Kind::deleted) deleted_sizes.insert(change.old.st_size);
  }
  std::vector<Conflict> conflicts;
  for (const Change& change : changes) {
    const std::string path = join_path(slot.target, change.path);
    const timespec& edited = change.old.st_ctim;
    if (change.is_directory()) {
      if (is_first_attempt && change.kind != Kind::added && is_later(edited, since))
        conflicts.push_back({path, "has changed since"});
    } else if (is_first_attempt && change.kind == Kind::changed && lies_in_newcomer(slot, change.path, since)) {
      conflicts.push_back({path, "was moved there since"});
    } else if (change.kind == Kind::added) {
      if (is_first_attempt && !deleted_sizes.contains(change.now.st_size) &&
          was_copied_from_removed(slot, change, since))
        conflicts.push_back({path, "was removed since"});
    } else if (find_enclosing(hidden, path) != hidden.end()) {
      conflicts.push_back({path, "was hidden from the sandbox"});
    } else if (is_later(edited, since) && applied.find(stamp_of(change.path, change.old)) == std::string::npos) {
      conflicts.push_back({path, "has changed since"});
    }
  }
  return conflicts;
}

void apply_changes(const Slot& slot, const std::vector<Change>& changes, const std::function<void()>& after_each) {
  if (changes.empty()) return;
  replace_file(slot.path + "/applied", read_small_file(slot.path + "/applied").value_or(""));
  for (const Change& change : changes) {
    apply_one(slot, change);
    after_each();
  }
  set_directory_modes(slot, changes);
  require(syncfs(open_beneath(slot.target, "", O_RDONLY | O_DIRECTORY).get()), "write out", slot.target.c_str());
  changes_in(slot).empty() ? discard_changes(slot, "") : forget_applied(slot, changes);
}

void discard_changes(const Slot& slot, const std::string& path) {
  const Fd top = open_beneath(slot.path, "", O_PATH | O_DIRECTORY);
  Fd directory = open_beneath(slot.path, "", O_PATH | O_DIRECTORY);
  const std::string whole = path.empty() ? "upper" : "upper/" + path;
  std::string_view rest = whole;
  std::string name(take_field(rest, "/"));
  for (; !rest.empty(); name = take_field(rest, "/")) {
    directory = open_at(directory.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (directory.error() == ENOENT) return;
    const bool hides_original = directory.valid() && fgetxattr(directory.get(), "user.overlay.opaque", nullptr, 0) >= 0;
    const std::string reached = join_path(slot.target, path.substr(0, path.size() - rest.size()));
    if (!directory.valid() || (hides_original && link_status_of(join_path(slot.target, path)))) {
      fail("{} was deleted or replaced as a whole; discard that instead", reached);
    }
  }
  // Half a tree would read as other changes, so it goes in one step first.
  remove_tree(top.get(), "discarded");
  if (renameat(directory.get(), name.c_str(), top.get(), "discarded") != 0 && errno != ENOENT)
    remove_tree(directory.get(), name);
  if (path.empty() && slot.has_original()) make_upper(slot);
  remove_tree(top.get(), "discarded");
}

}  // namespace sbx::changes
