#include "changes/conflicts.hpp"

#include <sys/xattr.h>

#include "changes/ages.hpp"
#include "changes/slot_notes.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/times.hpp"

namespace sbx::changes {
namespace {

using Kind = Change::Kind;
using PathsInOrder = std::set<std::string, PathOrder>;

bool has_mark(const Slot& slot, const std::string& path, const char* mark) {
  return lgetxattr(join_path(slot.upper(), path).c_str(), mark, nullptr, 0) >= 0;
}

std::string parent_in_slot(const std::string& path) {
  return path.substr(0, std::max<size_t>(path.rfind('/') + 1, 1) - 1);
}

class Judge {
 public:
  Judge(const Slot& slot, const std::vector<Change>& changes, const Records& interrupted)
      : slot_(slot), interrupted_(interrupted) {
    for (const std::string& path : unseen_by_any_run(slot)) hidden_.insert(join_path(slot.target, path));
    for (const Change& change : changes) {
      if (change.kind == Kind::deleted) deleted_sizes_.insert(change.old.st_size);
    }
    for (const auto& [path, record] : interrupted) half_done_.emplace(parent_of(path));
  }

  // Empty if there is none.
  std::string_view objection_to(const Change& change, const std::string& path) const {
    constexpr std::string_view kChangedSince = "the original has changed since";
    const timespec since = ages_.since(change.path);
    if (change.kind != Kind::deleted && completes_a_repository(change.path))
      return "it would make its directory a git repository, whose settings git obeys";
    if (change.kind == Kind::added) {
      if (lies_in_newcomer(change, since)) return "its directory was moved there since";
      return was_copied_from_removed(change, since) ? "the original was removed since" : "";
    }
    if (hidden_.contains(path) && link_status_of(join_path(slot_.shown(), name_for(path))))
      return "the sandbox saw the original without its secrets, which would be lost";
    if (find_enclosing(hidden_, path) != hidden_.end()) return "the original was hidden from the sandbox";
    if (change.path.empty()) return noted_root_mode(slot_) != (change.old.st_mode | S_IRWXU) ? kChangedSince : "";
    if (has_changed(change.path, change.old, since)) return kChangedSince;
    return lies_in_newcomer(change, since) ? "its directory has changed, or was moved there since" : "";
  }

 private:
  struct Directory {
    std::optional<struct stat> original;
    bool was_seen = false;
  };

  // And not by sbx's own doing.
  bool has_changed(const std::string& path, const struct stat& file, const timespec& since) const {
    if (!is_later(file.st_ctim, since) || applied_.has(path, file)) return false;
    const std::string whole = join_path(slot_.target, path);
    const auto known = interrupted_.find(whole);
    if (S_ISDIR(file.st_mode)) return known == interrupted_.end() && !half_done_.contains(whole);
    return known == interrupted_.end() || !is_same_version(known->second.status(), file);
  }

  // It began as a copy of an original, and its directory on the host has been changed since. A file that the sandbox
  // renamed looks just the same.
  bool was_copied_from_removed(const Change& change, const timespec& since) const {
    if (change.is_directory() || deleted_sizes_.contains(change.now.st_size) ||
        !has_mark(slot_, change.path, "user.overlay.origin"))
      return false;
    std::string path = change.path;
    std::optional<struct stat> directory;
    do directory = link_status_of(join_path(slot_.target, path = parent_in_slot(path)));
    while (!directory && !path.empty());
    return directory && is_later(directory->st_mtim, since) && has_changed(path, *directory, since);
  }

  // Moving a directory leaves the times of its files as they were. It moves its own change time and not the other, as
  // a new entry would. And one that the overlay never copied was not there then.
  bool lies_in_newcomer(const Change& change, const timespec& since) const {
    for (std::string path = change.path; !(path = parent_in_slot(path)).empty();) {
      const auto [place, is_new] = directories_.try_emplace(path);
      Directory& directory = place->second;
      if (is_new) {
        directory = {link_status_of(join_path(slot_.target, path)),
                     has_mark(slot_, path, "user.overlay.origin") || has_mark(slot_, path, "user.overlay.opaque")};
      }
      if (!directory.original) continue;
      // Both sides may well have made one of the same name, and added files replace nothing in it.
      const bool is_in_doubt = directory.was_seen
                                   ? !is_same_time(directory.original->st_ctim, directory.original->st_mtim)
                                   : change.kind != Kind::added;
      if (is_in_doubt && has_changed(path, *directory.original, since)) return true;
    }
    return false;
  }

  // Git takes any directory with these for a repository, whatever its name.
  bool completes_a_repository(const std::string& path) const {
    const std::string_view name = base_name(path);
    if (name != "HEAD" && name != "objects" && name != "refs" && name != "commondir") return false;
    const auto has = [&](const char* part) {
      const std::string beside = join_path('/' + parent_in_slot(path), part);
      const auto own = link_status_of(slot_.upper() + beside);
      return own ? !S_ISCHR(own->st_mode) : link_status_of(slot_.target + beside).has_value();
    };
    return has("HEAD") && (has("commondir") || (has("objects") && has("refs")));
  }

  const Slot& slot_;
  const Records& interrupted_;
  const Ages ages_{slot_};
  const AppliedFiles applied_{slot_};
  PathsInOrder hidden_;
  PathsInOrder half_done_;
  std::set<off_t> deleted_sizes_;
  mutable std::map<std::string, Directory> directories_;
};

}  // namespace

std::vector<Conflict> conflicts_of(const Slot& slot, const std::vector<Change>& changes, const Records& interrupted) {
  if (changes.empty()) return {};
  const Judge judge(slot, changes, interrupted);
  std::vector<Conflict> conflicts;
  for (const Change& change : changes) {
    std::string path = join_path(slot.target, change.path);
    const std::string_view reason = judge.objection_to(change, path);
    if (!reason.empty()) conflicts.push_back({std::move(path), reason});
  }
  return conflicts;
}

}  // namespace sbx::changes
