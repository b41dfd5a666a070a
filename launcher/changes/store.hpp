// Where kept overlays live. docs/architecture.md defines the layout.
#pragma once

#include <ctime>
#include <set>
#include <string>
#include <vector>

#include "changes/project.hpp"
#include "kernel/fd.hpp"

namespace sbx::changes {

// The changes that launches in one project have made to one target.
struct Slot {
  std::string path;    // without symlinks
  std::string target;  // as of now, if it has moved with the project
  unsigned number = 1;
  std::string project;        // as of now
  std::string made_in;        // the project's path when the slot was made, by which its own files still go
  bool is_displaced = false;  // the target lay outside the project, and another directory has its path now, or none

  bool has_original() const;
  std::string upper() const { return path + "/upper"; }
  std::string work() const { return path + "/work"; }
};

// A slot, and the lock that keeps others from using it. The lock lasts until every copy of the descriptor is closed.
struct Lease {
  Slot slot;
  Fd lock;
  std::set<std::string> common_hide_rules;  // those of `hide_rules` that every lease of the slot has had
  std::vector<std::string> made;            // the directories that were made on the way to it
  bool replaces_another = false;  // it is new, and an earlier directory at the target's path has changes pending
};

// Takes the first slot that is free, making it if need be, and readies it for mounting.
Lease lease_slot(const Project& project, const std::string& target, const std::set<std::string>& hide_rules);

// With all that it holds, and the directories that were made for it and are empty. It does what it can.
void remove_slot(const Lease& lease);

// All that launches in a project have left. Those that release 0.1.0 stored are moved to the project's directory first.
std::vector<Slot> slots_of(const Project& project);

// Those in one project's directory of the store, with the project where it was last seen.
std::vector<Slot> slots_in(const std::string& directory);

// Those of the nearest project at or above a directory, which is then noted as seen. The search leaves no repository,
// and does not reach the home: a launch there has nothing to do with the projects beneath it.
std::vector<Slot> slots_around(const std::string& directory);

// False only if it is certain that the slot's project is not where it was last seen.
bool is_project_in_place(const Slot& slot);

// Those with something in them that another directory, which had this project's path, has left.
std::vector<Slot> slots_of_predecessors(const Project& project);

// What to say if there are any.
std::string warning_of_predecessors(const Project& project);

// False if its label is damaged, or comes from a newer sbx. True if it has none yet.
bool is_labelled_by_this_release(const Slot& slot);

// Takes all changes away in one step, as half a tree would read as other changes. The caller holds the lock.
void empty_slot(const Slot& slot);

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
