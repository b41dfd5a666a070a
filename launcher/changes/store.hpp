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
  std::string box;            // whose it is, if it is a box's

  bool has_original() const;
  std::string upper() const { return path + "/upper"; }
  std::string work() const { return path + "/work"; }
  std::string outside() const { return path + "/outside"; }      // see KeptOverlay
  std::string set_aside() const { return path + "/set-aside"; }  // what had to leave the overlay, by its whole path
  std::string shown() const { return path + "/shown"; }          // the filtered files as the last run got them
};

// A slot, and the lock that keeps others from using it. The lock lasts until every copy of the descriptor is closed.
struct Lease {
  Slot slot;
  Fd lock;
  std::set<std::string> common_hide_rules;  // those of `hide_rules` that every lease of the slot has had
  std::vector<std::string> made;            // the directories that were made on the way to it
  bool is_spare = false;                    // an earlier one is in use
  bool replaces_another = false;  // it is new, and an earlier directory at the target's path has changes pending
};

// Takes the first slot that is free and belongs to that box, or to none, making it if need be, and readies it for
// mounting.
Lease lease_slot(const Project& project, const std::string& target, const std::string& box,
                 const std::set<std::string>& hide_rules);

// With all that it holds, and the directories that were made for it and are empty. It does what it can.
void remove_slot(const Lease& lease);

// All that launches in a project have left. Those that release 0.1.0 stored are moved to the project's directory first.
std::vector<Slot> slots_of(const Project& project);

// Those in one project's directory of the store, with the project where it was last seen.
std::vector<Slot> slots_in(const std::string& directory);

// All that have something in them and can be read, whichever project they belong to.
std::vector<Slot> slots_with_content();

// Those of the nearest of the possible projects that has any, which is then noted as seen.
std::vector<Slot> slots_around(const std::string& directory);

// False only if it is certain that the slot's project is not where it was last seen.
bool is_project_in_place(const Slot& slot);

// Earlier releases gave a box the same slots as any other launch. While such a one holds changes, it stays shared.
bool is_shared_with_boxes(const Slot& slot);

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

// Unless it is there.
void make_upper(const Slot& slot);

// What the last run on the slot has left of its work directory.
void remove_used_work(const Lease& lease);

}  // namespace sbx::changes
