// Shows git a repository as a sandbox left it, without the overlay, and without its settings, hooks and links.
#pragma once

#include "changes/scan.hpp"
#include "changes/workspace.hpp"
#include "git/sides.hpp"

namespace sbx::changes {

class RepositoryCopy {
 public:
  RepositoryCopy(const Slot& slot, const GitPath& git);

  const git::Sides& sides() const { return sides_; }

 private:
  Workspace workspace_;
  git::Sides sides_;
};

// When a sandbox first wrote in a directory of the overlay.
timespec first_change_to(const Slot& slot, const std::string& path);

}  // namespace sbx::changes
