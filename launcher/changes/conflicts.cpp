#include "changes/conflicts.hpp"

#include <sys/xattr.h>

#include "changes/slot_notes.hpp"
#include "host/glob.hpp"
#include "host/local.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/times.hpp"

namespace sbx::changes {
namespace {

using Kind = Change::Kind;
using Paths = std::set<std::string, PathOrder>;

// Runs of earlier releases noted only their rules.
Paths hidden_by_rules(const Slot& slot) {
  Paths hidden;
  Paths spared;
  for (const std::string& entry : common_hide_rules_of(slot)) {
    const std::string rule = entry.substr(entry.starts_with('!') ? 1 : 0);
    const size_t split = rule.find('\0');
    const auto paths = split == std::string::npos
                           ? std::vector{rule}
                           : expand_pattern(this_machine(), rule.substr(0, split), rule.substr(split + 1));
    for (const std::string& path : paths) {
      for (const std::string& name : {path, resolve_path(path).path}) {
        if (is_beneath(name, slot.target)) (entry.starts_with('!') ? spared : hidden).insert(name);
      }
    }
  }
  for (const std::string& path : spared) hidden.erase(path);
  return hidden;
}

bool has_mark(const Slot& slot, const std::string& path, const char* mark) {
  return lgetxattr(join_path(slot.upper(), path).c_str(), mark, nullptr, 0) >= 0;
}

class Judge {
 public:
  Judge(const Slot& slot, const std::vector<Change>& changes, const Records& interrupted)
      : slot_(slot), interrupted_(interrupted) {
    for (const std::string& path : unseen_by_any_run(slot)) hidden_.insert(join_path(slot.target, path));
    for (const Change& change : changes) {
      if (change.kind == Kind::deleted) deleted_sizes_.insert(change.old.st_size);
    }
  }

  // Empty if there is none.
  std::string_view objection_to(const Change& change, const std::string& path) const {
    // A file that the sandbox renamed, or that sbx is part of the way through applying, looks like one that was
    // removed.
    const bool is_first_attempt = !applied_.has_apply_begun();
    if (change.kind == Kind::added) {
      const bool is_removed = is_first_attempt && !change.is_directory() &&
                              !deleted_sizes_.contains(change.now.st_size) && was_copied_from_removed(change);
      return is_removed ? "was removed since" : "";
    }
    if (find_enclosing(hidden_, path) != hidden_.end()) return "was hidden from the sandbox";
    if (change.path.empty()) return noted_root_mode(slot_) != (change.old.st_mode | S_IRWXU) ? "has changed since" : "";
    if (change.is_directory())
      return is_first_attempt && is_later(change.old.st_ctim, since_) ? "has changed since" : "";
    if (is_first_attempt && change.kind == Kind::changed && lies_in_newcomer(change.path))
      return "was moved there since";
    if (!is_later(change.old.st_ctim, since_) || applied_.has(change.path, change.old)) return "";
    const auto known = interrupted_.find(path);
    return known != interrupted_.end() && is_same_version(known->second.status(), change.old) ? ""
                                                                                              : "has changed since";
  }

 private:
  // It began as a copy of an original, and its directory on the host has been changed since.
  bool was_copied_from_removed(const Change& change) const {
    if (!has_mark(slot_, change.path, "user.overlay.origin")) return false;
    std::optional<struct stat> directory;
    for (std::string path = join_path(slot_.target, change.path); !directory;)
      directory = link_status_of(path = std::string(parent_of(path)));
    return is_later(directory->st_mtim, since_);
  }

  // Moving a directory leaves the times of its files as they were. One that the overlay never copied was not there
  // then.
  bool lies_in_newcomer(std::string path) const {
    for (size_t slash = 0; (slash = path.rfind('/')) != std::string::npos;) {
      path.resize(slash);
      const auto [known, is_new] = newcomers_.try_emplace(path);
      if (is_new && !has_mark(slot_, path, "user.overlay.origin") && !has_mark(slot_, path, "user.overlay.opaque")) {
        const auto original = link_status_of(join_path(slot_.target, path));
        known->second = original && is_later(original->st_ctim, since_);
      }
      if (known->second) return true;
    }
    return false;
  }

  const Slot& slot_;
  const Records& interrupted_;
  const timespec since_ = first_run_on(slot_);
  const AppliedFiles applied_{slot_};
  Paths hidden_ = hidden_by_rules(slot_);
  std::set<off_t> deleted_sizes_;
  mutable std::map<std::string, bool> newcomers_;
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
