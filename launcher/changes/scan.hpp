// How a kept overlay differs from what it covers. Only the upper directory is walked, so the cost follows the changes.
#pragma once

#include "changes/change.hpp"
#include "changes/store.hpp"

namespace sbx::changes {

// A .git, or another git directory of the host's, that the overlay has touched. None is ever applied as files.
struct GitPath {
  enum class State : uint8_t {
    directory,
    deleted,
    pointer,   // a new file or link, which makes git look elsewhere
    replaced,  // the host has something else there
  };

  State state;
  std::string path;            // relative to the slot's target
  std::string outermost;       // the same, unless it is a submodule's and lies in another
  std::vector<Change> inside;  // with paths like that. The objects count as one change
  bool is_in_replaced_directory = false;
  bool comes_with_files = true;  // false if changes in its work tree are to stay pending
};

struct Differences {
  std::vector<Change> files;          // in the order of a Batch
  std::vector<GitPath> repositories;  // outer ones first
};

// With `only`, just what lies at or beneath that path, or on the way to it.
Differences differences_in(const Slot& slot, const std::string& only = "");

// A quick answer, which stops at the first change and runs no git. So it overlooks a change to an index alone.
bool has_changes(const Slot& slot);

// It hides the original's directory, and all in that.
bool is_opaque(int directory);

}  // namespace sbx::changes
