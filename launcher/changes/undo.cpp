#include "changes/undo.hpp"

#include <unistd.h>

#include <algorithm>

#include "changes/replace.hpp"
#include "changes/walk.hpp"
#include "util/error.hpp"
#include "util/times.hpp"

namespace sbx::changes {
namespace {

// If something may have been built from a version that is being replaced, and stays, the old time would make a build
// take that for up to date. Such a file gets the present time, as it would from git.
void outdate_what_was_built(Batch& batch) {
  const auto replaces = [](const Change& change) {
    return change.kind == Change::Kind::changed && S_ISREG(change.now.st_mode);
  };
  if (std::none_of(batch.changes.begin(), batch.changes.end(), replaces)) return;
  std::set<std::string_view> going;
  for (const Change& change : batch.changes) going.insert(change.path);
  timespec newest{};
  Beneath tree(batch.root);
  walk_project(tree, {[&](const std::string& path, const struct stat& file) {
                 if (S_ISREG(file.st_mode) && is_later(file.st_mtim, newest) && !going.contains(path))
                   newest = file.st_mtim;
                 return true;
               }});
  std::vector<timespec*> times;
  for (Change& change : batch.changes) {
    if (replaces(change) && is_later(newest, change.old.st_ctim)) times.push_back(&change.now.st_mtim);
  }
  // Among themselves they keep their order.
  std::sort(times.begin(), times.end(), [](const timespec* a, const timespec* b) { return is_later(*b, *a); });
  for (timespec* time : times) clock_gettime(CLOCK_REALTIME, time);
}

bool has_changes(const UndoPlan& plan) {
  return std::any_of(plan.batches.begin(), plan.batches.end(),
                     [](const Batch& batch) { return !batch.changes.empty(); });
}

void write_out(const Batch& batch) {
  Beneath tree(batch.root);
  std::set<dev_t> done;
  for (const Change& change : batch.changes) {
    const Fd directory = open_at(tree.directory_of(change.path), ".", O_RDONLY | O_DIRECTORY);
    struct stat status {};
    if (directory.valid() && fstat(directory.get(), &status) == 0 && done.insert(status.st_dev).second)
      require(syncfs(directory.get()), "write out", tree.whole(change.path).c_str());
  }
}

}  // namespace

Undone undo(const History& history, unsigned id, const Paths& paths, History& saved_in, const run::Warn& warn) {
  const auto interrupted = interrupted_step(saved_in);
  if (interrupted) clear_drafts(*interrupted, warn);
  Undone undone{plan_undo(history, id, paths)};
  std::optional<Saving> saving;
  for (UndoPlan plan = undone.plan; has_changes(plan);) {
    outdate_what_was_built(plan.batches[0]);
    saving.emplace(saved_in, Step::Kind::undo, id, plan.batches);
    undone.saved_as = saving->id();
    undone.kept.clear();
    for (const Batch& batch : plan.batches) {
      for (Conflict& conflict : replace_files(batch, &*saving)) undone.kept.push_back(std::move(conflict));
      write_out(batch);
    }
    if (plan.closed.empty() || !undone.kept.empty()) break;
    plan = plan_undo(history, id, paths);
    if (std::exchange(undone.plan.closed, plan.closed) == plan.closed) break;
    for (size_t index = 0; index < plan.batches.size(); ++index) {
      auto& all = undone.plan.batches[index].changes;
      all.insert(all.end(), plan.batches[index].changes.begin(), plan.batches[index].changes.end());
    }
  }
  if (saving) saving->finish();
  if (!saving && interrupted && interrupted->kind == Step::Kind::undo) saved_in.finish(interrupted->id);
  return undone;
}

}  // namespace sbx::changes
