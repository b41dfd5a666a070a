#include "changes/saving.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/text.hpp"
#include "util/content.hpp"
#include "util/error.hpp"
#include "util/opened_for_writing.hpp"
#include "util/progress.hpp"

namespace sbx::changes {
namespace {

std::string draft_name_of(const Step& step, const Record& record) {
  return text_of("{}-{}-{}", kDraftName, step.time, record.copy);
}

bool replaces_a_file(const Change& change) { return change.old.st_mode != 0 && !S_ISDIR(change.old.st_mode); }

}  // namespace

Saving::Saving(History& history, Step::Kind kind, unsigned goal, std::span<const Batch> batches)
    : history_(history), step_{history.next_id(), kind, time(nullptr), goal} {
  if (auto last = interrupted_step(history); last && can_continue(*last, batches)) step_ = std::move(*last);
  for (const auto& [path, record] : step_.records)
    serial_ = std::max(serial_, parse_number(record.copy.substr(record.copy.find('.') + 1), SIZE_MAX).value_or(0));
  try {
    for (const Batch& batch : batches) add(batch);
    history_.flush();
    history_.write(step_);
  } catch (const Error&) {
    history_.tidy();
    throw;
  }
}

// A step has room for one version of each file.
bool Saving::can_continue(const Step& step, std::span<const Batch> batches) const {
  if (step.kind != step_.kind || step.other != step_.other) return false;
  for (const Batch& batch : batches) {
    for (const Change& change : batch.changes) {
      const auto known = step.records.find(join_path(batch.root, change.path));
      if (known == step.records.end() || !replaces_a_file(change)) continue;
      if (!is_same_version(known->second.status(), change.old) && has_copy(known->second)) return false;
    }
  }
  return true;
}

bool Saving::has_copy(const Record& record) const {
  return link_status_of(join_path(history_.copies(), record.copy)).has_value();
}

// The original's inode then becomes the copy. That takes neither time nor space, and it also catches what a program
// that has the file open writes later. With a second name, it could still be edited through that.
bool Saving::can_link(const struct stat& file) const {
  return S_ISREG(file.st_mode) && file.st_dev == device_ && file.st_nlink == 1;
}

void Saving::add(const Batch& batch) {
  Beneath tree(batch.root);
  Progress progress("saving", batch.changes.size());
  for (const Change& change : batch.changes) {
    progress.step();
    const std::string path = tree.whole(change.path);
    const auto [place, is_new] = step_.records.try_emplace(path);
    Record& record = place->second;
    if (!is_new && (!replaces_a_file(change) || has_copy(record))) continue;
    record = Record::of(change.old);
    record.copy = name_for_copy(step_.id, ++serial_);
    added_.insert(path);
    if (is_new && !change.is_directory()) ++step_.files;
    // An attempt that was killed may have left a copy of this name.
    unlinkat(copies_.directory_of(""), record.copy.c_str(), 0);
    if (!record.has_content() || can_link(change.old)) continue;
    // One that has changed meanwhile will be found to have, and be left alone.
    const Fd original = tree.try_open(change.path, S_ISLNK(record.mode) ? O_PATH : O_RDONLY);
    struct stat now {};
    if (original.valid() && fstat(original.get(), &now) == 0 && is_same_version(now, change.old))
      history_.add_copy(original.get(), change.old, record.copy, path);
  }
}

std::string Saving::draft_name(const std::string& path) const { return draft_name_of(step_, step_.records.at(path)); }

bool Saving::save(int directory, const char* name, const std::string& path, const struct stat& file) {
  const Record& record = step_.records.at(path);
  if (!record.has_content()) return true;
  if (can_link(file) && linkat(directory, name, copies_.directory_of(""), record.copy.c_str(), 0) == 0) return true;
  if (copies_.status_of(record.copy)) return true;
  const Fd original =
      S_ISLNK(record.mode) ? open_at(directory, name, O_NOFOLLOW | O_PATH) : open_despite_mode(directory, name);
  if (original.error() == ENOENT) return false;
  require(check(original.get(), "save a copy of", path.c_str()));
  history_.add_copy(original.get(), file, record.copy, path);
  history_.flush();
  return true;
}

void Saving::withdraw(const std::string& path) {
  const auto found = step_.records.find(path);
  if (found == step_.records.end() || !added_.contains(path)) return;
  unlinkat(copies_.directory_of(""), found->second.copy.c_str(), 0);
  if (step_.files > 0 && !S_ISDIR(found->second.mode)) --step_.files;
  step_.records.erase(found);
  has_withdrawn_ = true;
}

void Saving::finish() {
  if (has_withdrawn_) history_.write(step_);
  history_.finish(step_.id);
  history_.trim();
}

std::optional<Step> interrupted_step(const History& history) {
  if (history.ids().empty() || !history.is_unfinished(history.ids().back())) return std::nullopt;
  return history.read(history.ids().back());
}

void clear_drafts(const Step& interrupted, const run::Warn& warn) {
  Beneath tree("/");
  for (const auto& [whole, record] : interrupted.records) {
    const std::string path = whole.substr(1);
    const std::string draft_path = join_path(parent_of(whole), draft_name_of(interrupted, record)).substr(1);
    const auto draft = tree.status_of(draft_path);
    if (!draft) continue;
    const auto file = tree.status_of(path);
    const int directory = tree.directory_of(path);
    const OpenedForWriting opened(directory);
    // It is sbx's own unless it has changed places with the file, and then it is saved unless that was just edited.
    const bool has_changed_places = record.has_content() && (!file || file->st_ino != record.inode);
    if (!has_changed_places || is_same_version(record.status(), *draft)) {
      require(unlinkat(directory, last_name(draft_path), 0), "remove", draft_path.c_str());
      continue;
    }
    const std::string kept = join_path(parent_of(whole), "sbx-kept-" + record.copy);
    require(renameat(directory, last_name(draft_path), directory, last_name(kept)), "rename", draft_path.c_str());
    warn(text_of("{} changed while sbx was interrupted; {} may be another version of it", whole, kept));
  }
}

}  // namespace sbx::changes
