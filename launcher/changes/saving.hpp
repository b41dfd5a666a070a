// The step that an apply or an undo makes of what it replaces.
#pragma once

#include <span>

#include "changes/change.hpp"
#include "changes/history.hpp"
#include "run/service.hpp"

namespace sbx::changes {

class Saving {
 public:
  // Records all that the batches will replace, before any of it is touched. It goes on with the last step if that
  // was interrupted while doing the same. `goal` is the step that an undo goes back to.
  Saving(History& history, Step::Kind kind, unsigned goal, std::span<const Batch> batches);

  unsigned id() const { return step_.id; }
  bool has(const std::string& path) const { return step_.records.contains(path); }

  // Paths are absolute. Each has its own name for drafts, by which an interrupted step finds them again.
  std::string draft_name(const std::string& path) const;

  // Just before a file is replaced or deleted. False if it has gone meanwhile.
  bool save(int directory, const char* name, const std::string& path, const struct stat& file);

  // The path was left as it is, after all.
  void withdraw(const std::string& path);

  void finish();

 private:
  bool can_continue(const Step& step, std::span<const Batch> batches) const;
  bool has_copy(const Record& record) const;
  bool can_link(const struct stat& file) const;
  void add(const Batch& batch);

  History& history_;
  Beneath copies_{history_.copies()};
  const dev_t device_ = copies_.status_of("").value().st_dev;
  Step step_;
  size_t serial_ = 0;
  std::set<std::string> added_;  // the paths that this attempt has recorded
  bool has_withdrawn_ = false;
};

// The last step, if it is unfinished.
std::optional<Step> interrupted_step(const History& history);

// Removes the drafts that it has left in the project. One that may be the user's stays under another name.
void clear_drafts(const Step& interrupted, const run::Warn& warn);

}  // namespace sbx::changes
