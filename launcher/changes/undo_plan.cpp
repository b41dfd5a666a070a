#include "changes/undo_plan.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "changes/walk.hpp"
#include "git/layout.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/times.hpp"

namespace sbx::changes {
namespace {

using Kind = Change::Kind;
using PathSet = std::set<std::string, PathOrder>;

bool is_chosen(const std::string& path, const Paths& paths) {
  return paths.empty() || std::any_of(paths.begin(), paths.end(), [&](const auto& it) { return is_within(path, it); });
}

bool leads_to_chosen(const std::string& path, const Paths& paths) {
  return std::any_of(paths.begin(), paths.end(), [&](const auto& it) { return is_beneath(it, path); });
}

bool has_any_within(const PathSet& paths, const std::string& directory) {
  const auto next = paths.lower_bound(directory);
  return next != paths.end() && is_within(*next, directory);
}

class Planner {
 public:
  Planner(const History& history, const Paths& paths) : history_(history), paths_(paths) {}

  UndoPlan run(unsigned id) && {
    gather(id);
    if (is_whole_) look_through_project();
    look_at_recorded_paths();
    plan_.batches = {{project_, history_.copies(), {}, true}, {"/", history_.copies(), {}, true}};
    for (auto entry = present_.rbegin(); entry != present_.rend(); ++entry) plan_deletion(entry->first, entry->second);
    for (const auto& [path, record] : wanted_) plan_restoring(path, record);
    for (const std::string& path : closed_) plan_opening(path);
    for (const std::string& path : paths_) {
      if (!is_recorded(path) && !link_status_of(path))
        fail("{} is not there, and was not at step {}; to choose a step, use --to", path, id);
    }
    return std::move(plan_);
  }

 private:
  // What the step and those after it replaced, up to a snapshot, which knows the rest. The earliest word counts.
  void gather(unsigned id) {
    const auto& ids = history_.ids();
    for (auto next = std::find(ids.begin(), ids.end(), id); next != ids.end() && !is_whole_; ++next) {
      is_whole_ = history_.read_heading(*next).kind == Step::Kind::snapshot;
      Records records = is_whole_ ? history_.whole_snapshot(*next) : history_.read(*next).records;
      if (!is_whole_) take_sizes_from_copies(records);
      wanted_.merge(records);
    }
    // Marking it as finished was the last change to its directory.
    if (id == ids.back() && !is_whole_ && !history_.is_unfinished(id))
      ended_ = status_of(history_.directory_of(id)).value().st_mtim;
    // A later step may know of files in a directory that an earlier one says was not there.
    for (auto& [path, record] : wanted_) {
      const auto parent = wanted_.find(parent_of(path));
      if (parent != wanted_.end() && !S_ISDIR(parent->second.mode) && parent->second.mode != Record::kLeftOut)
        record = {};
    }
  }

  // A file without a copy was never replaced. And a program that had one open may have written on.
  void take_sizes_from_copies(Records& records) {
    for (auto entry = records.begin(); entry != records.end();) {
      Record& record = entry->second;
      const auto copy = record.has_content() ? copies_.status_of(record.copy) : std::nullopt;
      if (copy) record.size = copy->st_size;
      entry = record.has_content() && !copy ? records.erase(entry) : std::next(entry);
    }
  }

  void look_through_project() {
    Beneath tree(project_);
    const auto visit = [&](const std::string& relative, const struct stat& file) {
      const std::string path = tree.whole(relative);
      const auto record = wanted_.find(path);
      if (record != wanted_.end() && record->second.mode == Record::kLeftOut) return false;
      if (!is_chosen(path, paths_) && !leads_to_chosen(path, paths_)) return false;
      present_.emplace_hint(present_.end(), path, file);
      return true;
    };
    const auto pass_over = [&](const std::string& relative, bool is_repository) {
      const std::string path = *untouchable_.insert(tree.whole(relative)).first;
      if (is_repository && !wanted_.contains(path)) plan_.repositories.push_back(path);
    };
    // One that the snapshot knows as a plain directory becomes that again.
    const auto enter = [&](const std::string& relative, const std::vector<DirectoryEntry>& /*entries*/) {
      if (wanted_.contains(tree.whole(relative)) || !git::is_repository(tree.directory_of(relative + '/'), "."))
        return true;
      pass_over(relative, true);
      return false;
    };
    walk_project(tree, {.visit = visit,
                        .enter = enter,
                        .closed = [&](const std::string& path) { closed_.insert(tree.whole(path)); },
                        .passed_over = [&](const std::string& path) { pass_over(path, base_name(path) == ".git"); }});
  }

  void look_at_recorded_paths() {
    for (const auto& [path, record] : wanted_) {
      if (record.mode == Record::kLeftOut) {
        if (is_chosen(path, paths_) || leads_to_chosen(path, paths_)) plan_.not_recorded.push_back(path);
        continue;
      }
      if (present_.contains(path) || !(is_chosen(path, paths_) || leads_to_chosen(path, paths_))) continue;
      const auto file = everywhere_.status_of(path.substr(1));
      if (file && is_kept_type(file->st_mode)) present_.emplace(path, *file);
      if (!file && record.mode != 0) want_missing_parents(path, record);
    }
  }

  void want_missing_parents(const std::string& path, const Record& child) {
    const std::string parent(parent_of(path));
    if (wanted_.contains(parent)) return;
    const auto there = everywhere_.status_of(parent.substr(1));
    // In the project, whatever has taken its place makes way.
    if (there ? S_ISDIR(there->st_mode) || !is_beneath(parent, project_) : errno == EACCES) return;
    if (there) present_.emplace(parent, *there);
    wanted_[parent] = {.mode = S_IFDIR | 0755, .owner = child.owner, .group = child.group, .modified = {0, UTIME_NOW}};
    want_missing_parents(parent, child);
  }

  bool is_recorded(const std::string& path) const {
    const auto next = wanted_.lower_bound(path);
    const auto above = find_enclosing(wanted_, path);
    return (next != wanted_.end() && is_within(next->first, path)) ||
           (above != wanted_.end() && above->second.mode == Record::kLeftOut);
  }

  void add(Change change) {
    const bool is_file = change.old.st_mode != 0 && !S_ISDIR(change.old.st_mode);
    if (is_file && ended_ && is_later(change.old.st_ctim, *ended_)) plan_.edited.push_back(change.path);
    Batch& batch = plan_.batches[is_within(change.path, project_) ? 0 : 1];
    change.path = std::string(relative_to(change.path, batch.root));
    batch.changes.push_back(std::move(change));
  }

  void plan_deletion(const std::string& path, const struct stat& file) {
    const auto wanted = wanted_.find(path);
    const mode_t mode = wanted != wanted_.end() ? wanted->second.mode : 0;
    if (mode != 0 && S_ISDIR(mode) == S_ISDIR(file.st_mode)) return;
    if ((!is_chosen(path, paths_) && !S_ISDIR(mode)) || has_any_within(closed_, path)) return;
    if (!has_any_within(untouchable_, path)) add({Kind::deleted, path, file});
  }

  void plan_restoring(const std::string& path, const Record& record) {
    if (record.mode == 0 || record.mode == Record::kLeftOut) return;
    if (path != project_ && find_enclosing(closed_, parent_of(path)) != closed_.end()) return;
    const auto found = present_.find(path);
    const bool is_there = found != present_.end() && S_ISDIR(found->second.st_mode) == S_ISDIR(record.mode);
    if (!is_chosen(path, paths_) && (is_there || !S_ISDIR(record.mode) || !leads_to_chosen(path, paths_))) return;
    if (!is_there) {
      if (!has_any_within(closed_, path)) add({Kind::added, path, {}, record.status(), record.copy});
    } else if (differs(path, record, found->second)) {
      add({Kind::changed, path, found->second, record.status(), record.copy});
    }
  }

  bool differs(const std::string& path, const Record& record, const struct stat& file) {
    if (record.mode != file.st_mode) return true;
    if (!record.has_content() || record.vouches_for(file)) return false;
    return record.size != file.st_size || !has_same_content(everywhere_, path.substr(1), copies_, record.copy, file);
  }

  // One that is to go has to be opened first. What is in it shows in the next round.
  void plan_opening(const std::string& path) {
    plan_.closed.push_back(path);
    const auto wanted = wanted_.find(path);
    struct stat opened = present_.at(path);
    opened.st_mode |= S_IRWXU;
    if ((wanted == wanted_.end() || !S_ISDIR(wanted->second.mode)) && opened.st_uid == geteuid() &&
        is_chosen(path, paths_))
      add({Kind::changed, path, present_.at(path), opened});
  }

  const History& history_;
  const Paths& paths_;
  const std::string& project_ = history_.project();
  Beneath everywhere_{"/"};
  Beneath copies_{history_.copies()};
  Records wanted_;
  bool is_whole_ = false;  // what is not wanted is to go
  std::optional<timespec> ended_;
  std::map<std::string, struct stat, PathOrder> present_;
  PathSet closed_;
  PathSet untouchable_;
  UndoPlan plan_;
};

}  // namespace

std::optional<unsigned> step_to_undo(const History& history, const Paths& paths) {
  const auto& ids = history.ids();
  for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
    const Step step = history.read(*id);
    const bool has_goal = std::find(ids.begin(), ids.end(), step.other) != ids.end();
    if (step.kind == Step::Kind::undo && history.is_unfinished(*id) && has_goal && id == ids.rbegin())
      return step.other;
    const auto concerns = [&](const auto& entry) { return is_chosen(entry.first, paths); };
    if (paths.empty() || step.kind == Step::Kind::snapshot ||
        std::any_of(step.records.begin(), step.records.end(), concerns))
      return *id;
  }
  return std::nullopt;
}

UndoPlan plan_undo(const History& history, unsigned id, const Paths& paths) { return Planner(history, paths).run(id); }

}  // namespace sbx::changes
