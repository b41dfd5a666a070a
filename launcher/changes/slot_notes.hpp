// What a slot remembers of the runs on it, and of what was applied from it. The caller holds its lock to write any.
#pragma once

#include <sys/stat.h>

#include <map>

#include "changes/store.hpp"

namespace sbx::changes {

// Empty if there is none. Unlike the host's small files it has no limit, and one that cannot be read throws.
std::string read_note(const Slot& slot, const char* name);

// By the fine clock. The one that files get their times from lags by up to a tick.
void set_time_to_now(const std::string& path);

// Nothing is in its upper directory.
bool is_fresh(const Slot& slot);

// Returns those of the hide rules that every run has had.
std::set<std::string> note_run(const Slot& slot, std::set<std::string> rules);

// For rules under which the overlay has been cleared of what earlier runs could see.
void add_common_hide_rules(const Slot& slot, std::set<std::string> rules);

// When a sandbox first ran on it since it was last empty.
timespec first_run_on(const Slot& slot);

// Each is a path, then perhaps a NUL and a pattern. An exception starts with '!'.
std::set<std::string> common_hide_rules_of(const Slot& slot);

// The originals that were hidden from a run, by their real paths relative to the target.
void note_unseen(const Slot& slot, std::set<std::string> paths);
std::set<std::string> unseen_by_any_run(const Slot& slot);

// The mode that sbx gave the upper directory, so that a sandbox's change to it can be told.
void note_root_mode(const Slot& slot);
std::optional<mode_t> noted_root_mode(const Slot& slot);

// The files that an apply wrote, and their directories, while other changes stayed. Their change times are sbx's doing,
// and no conflict.
class AppliedFiles {
 public:
  explicit AppliedFiles(const Slot& slot);

  bool has(const std::string& path, const struct stat& file) const;

  void add(const std::string& path, const struct stat& file);
  void write() const;

 private:
  const Slot& slot_;
  std::map<std::string, std::string> stamps_;
};

// Without a pid namespace, a program can outlive all who hold the lock. So the slot also names its mount namespace,
// and counts as taken while any process is in that. `proc` is an open /proc.
Status note_namespace(int lock, int proc);
void forget_namespace(int lock);
bool is_still_mounted(int slot);

}  // namespace sbx::changes
