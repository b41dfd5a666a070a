// All that the store holds, whichever project it belongs to.
#pragma once

#include <functional>

#include "changes/step.hpp"
#include "changes/store.hpp"
#include "util/error.hpp"

namespace sbx::changes {

struct StoredOverlay {
  Slot slot;
  bool is_project_found = false;
  uint64_t size = 0;  // on disk, in bytes
  time_t last_used = 0;
  size_t changes = 0;  // if they cannot be compared with the originals, all that it holds
};

struct StoredStep {
  Project project;
  bool is_project_found = false;
  Step step;          // without its records
  uint64_t size = 0;  // of what it added
};

// Those of a home's `outside` and `set_aside` that hold files. No review shows them, and nothing applies them.
std::vector<std::string> kept_beside(const Slot& slot);

// By project, and oldest first.
std::vector<StoredStep> stored_steps(const std::function<void(const Error&)>& complain);

// Unless its project has turned up since it was listed. Returns whether it is gone.
bool remove_history(const Project& project);

// By project. What cannot be read goes to `complain`, and the rest is still listed.
std::vector<StoredOverlay> stored_overlays(const std::function<void(const Error&)>& complain);

// Unless it is in use, or since it was listed has gained changes or found its project. Returns whether it is gone.
bool remove_overlay(const StoredOverlay& overlay);

// Removes the directories of projects that have nothing left, and what killed commands have left.
void remove_remnants();

// The overlays, but for the home's, that hold changes which a launch in this project with only these overlays will
// not see. `box` is empty for a plain launch.
std::vector<Slot> ignored_by_launch(const std::string& project, const std::string& box,
                                    const std::set<std::string>& overlaid);

}  // namespace sbx::changes
