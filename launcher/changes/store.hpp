// Where kept overlays live. docs/architecture.md defines the layout.
#pragma once

#include <ctime>
#include <set>
#include <string>
#include <vector>

#include "kernel/fd.hpp"

namespace sbx::changes {

// The changes that launches from one working directory have made to one target.
struct Slot {
  std::string path;  // without symlinks
  std::string target;
  unsigned number = 1;

  std::string upper() const { return path + "/upper"; }
  std::string work() const { return path + "/work"; }
};

// A slot, and the lock that keeps others from using it. The lock lasts until every copy of the descriptor is closed.
struct Lease {
  Slot slot;
  Fd lock;
  std::set<std::string> common_hide_rules;  // those of `hide_rules` that every lease of the slot has had
  std::vector<std::string> made;            // the directories that were made on the way to it
};

// Takes the first slot that is free, making it if need be, and readies it for mounting.
Lease lease_slot(const std::string& working_directory, const std::string& target,
                 const std::set<std::string>& hide_rules);

// With all that it holds, and the directories that were made for it and are empty. It does what it can.
void remove_slot(const Lease& lease);

// All that launches from a working directory have left.
std::vector<Slot> slots_of(const std::string& working_directory);

// Invalid if it is in use.
Fd lock_slot(const Slot& slot);

// When a sandbox first ran on it since it was last empty.
timespec first_run_on(const Slot& slot);

// Each is a path, then perhaps a NUL and a pattern. An exception starts with '!'.
std::set<std::string> common_hide_rules_of(const Slot& slot);

void make_upper(const Slot& slot);

// Without a pid namespace, a program can outlive all who hold the lock. So the slot also names its mount namespace,
// and counts as taken while any process is in that. `proc` is an open /proc.
Status note_namespace(int lock, int proc);
void forget_namespace(int lock);

}  // namespace sbx::changes
