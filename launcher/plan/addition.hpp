// A path that is added to a sandbox that runs. It is planned as a launch with that rule would be, and the mounts at
// and beneath it are taken from there, so it gets the same covers.
#pragma once

#include <memory>
#include <span>

#include "plan/plan.hpp"

namespace sbx {

struct AddedPath {
  std::string path;   // without links
  std::string named;  // as it was given
  bool is_writable = false;

  Permissions permissions() const { return is_writable ? kAllPermissions : kReadExecute; }
};

struct Addition {
  std::shared_ptr<const Plan> whole;  // of such a launch
  mode_t mode = 0;
  bool is_missing = false;    // and to be created
  bool needs_mount = false;   // if not, the sandbox has it already
  bool may_be_there = false;  // it needs none either if the sandbox really sees it
  std::string caveat;         // how what it has then differs from what is asked for
  MountPlan mounts;           // to be replayed in a copy of the host's namespace
  // The sandbox's own mounts beneath it. The steps cover their places, on which copies of them have to go.
  std::vector<std::string> kept;
  std::vector<Cover> covers;   // of the new mounts
  std::vector<Cover> covered;  // of those that will lie underneath, which a program may still be in
  std::vector<Symlink> links;
  std::vector<std::string> warnings;
};

struct RunningSandbox {
  const Policy& policy;
  const Target& target;
  const Plan& plan;
  std::span<const AddedPath> added;
};

// Throws if it cannot be added.
Addition plan_addition(const RunningSandbox& running, const Host& host, const AddedPath& wanted);

}  // namespace sbx
