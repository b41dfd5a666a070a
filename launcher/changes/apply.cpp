#include "changes/apply.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "changes/discard.hpp"
#include "changes/lending.hpp"
#include "changes/replace.hpp"
#include "changes/slot_notes.hpp"
#include "util/files.hpp"
#include "util/times.hpp"

namespace sbx::changes {
namespace {

bool leaves_something_out(const RepositoryReport& report) {
  return std::any_of(report.items.begin(), report.items.end(),
                     [](const git::Item& item) { return item.kind == git::Item::Kind::left_out; });
}

void note_applied(const SlotChoice& choice, const std::set<std::string, PathOrder>& pending) {
  AppliedFiles applied(choice.slot);
  Beneath tree(choice.slot.target);
  std::set<std::string> directories;
  for (const Change& change : choice.chosen.files) {
    if (pending.contains(change.path)) continue;
    if (change.is_directory()) directories.insert(change.path);
    directories.emplace(parent_of('/' + change.path).substr(1));
    // One that the host has edited since has another time.
    const auto file = change.is_directory() ? std::nullopt : tree.status_of(change.path);
    if (file && file->st_size == change.now.st_size && is_same_time(file->st_mtim, change.now.st_mtim))
      applied.add(change.path, *file);
  }
  for (const std::string& path : directories) {
    if (const auto directory = tree.status_of(path)) applied.add(path, *directory);
  }
  applied.write();
}

class SlotApplier {
 public:
  SlotApplier(const SlotChoice& choice, History& history, std::optional<Saving>& saving)
      : choice_(choice), history_(history), saving_(saving) {}

  void write(const Batch& batch) {
    has_begun_lending_ = !batch.changes.empty() && begin_lending(slot_);
    applied_.kept = replace_files(batch, saving_ ? &*saving_ : nullptr);
    for (const Conflict& conflict : applied_.kept) pending_.emplace(relative_to(conflict.path, slot_.target));
    for (const GitPath& git : choice_.chosen.repositories) {
      const RepositoryReport& report = applied_.repositories.emplace_back(carry_repository(slot_, git));
      // Even commits alone make a step, or `undo` would go back further than its user thinks.
      if (!report.items.empty() && !saving_) saving_.emplace(history_, Step::Kind::apply, 0, std::span<const Batch>());
      if (report.failure) pending_.insert(git.outermost + '/');
      if (leaves_something_out(report) && git.state != GitPath::State::deleted) to_keep_.push_back(&git);
    }
    if (saving_)
      require(syncfs(Beneath(slot_.target).open("", O_RDONLY | O_DIRECTORY).get()), "write out", slot_.target.c_str());
  }

  Applied clear() && {
    for (const GitPath* git : to_keep_) keep(*git);
    if (!pending_.empty() && !choice_.chosen.files.empty()) note_applied(choice_, pending_);
    discard_all_but(slot_, pending_);
    if (has_begun_lending_ || pending_.empty()) end_lending(slot_);
    return std::move(applied_);
  }

 private:
  void keep(const GitPath& git) {
    const std::string upper = join_path(slot_.upper(), git.outermost);
    if (pending_.contains(git.outermost + '/') || (git.is_in_replaced_directory && !pending_.empty())) return;
    if (!link_status_of(upper)) return;  // it went with another that it shares a git directory with
    applied_.rest = history_.directory_of(saving_->id());
    std::string into;
    for (unsigned number = 1; link_status_of(into = text_of("{}/git-{}", *applied_.rest, number));) ++number;
    require(rename(upper.c_str(), into.c_str()), "keep", upper.c_str());
  }

  const SlotChoice& choice_;
  const Slot& slot_ = choice_.slot;
  History& history_;
  std::optional<Saving>& saving_;
  std::set<std::string, PathOrder> pending_ = choice_.others;
  std::vector<const GitPath*> to_keep_;
  Applied applied_;
  bool has_begun_lending_ = false;
};

}  // namespace

std::vector<Applied> apply_changes(History& history, const std::vector<SlotChoice>& choices) {
  std::vector<Batch> batches;
  batches.reserve(choices.size());
  for (const SlotChoice& choice : choices)
    batches.push_back({choice.slot.target, choice.slot.upper(), choice.chosen.files});
  std::optional<Saving> saving;
  const auto interrupted = interrupted_step(history);
  if ((interrupted && interrupted->kind == Step::Kind::apply) ||
      std::any_of(batches.begin(), batches.end(), [](const Batch& batch) { return !batch.changes.empty(); }))
    saving.emplace(history, Step::Kind::apply, 0, batches);
  std::vector<SlotApplier> appliers;
  appliers.reserve(choices.size());
  for (size_t index = 0; index < choices.size(); ++index)
    appliers.emplace_back(choices[index], history, saving).write(batches[index]);
  std::vector<Applied> results;
  results.reserve(choices.size());
  for (SlotApplier& applier : appliers) results.push_back(std::move(applier).clear());
  if (saving) saving->finish();
  return results;
}

}  // namespace sbx::changes
