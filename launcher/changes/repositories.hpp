// The repositories in a kept overlay: what was done to them, and how that reaches the host.
#pragma once

#include "changes/scan.hpp"
#include "git/review.hpp"
#include "run/service.hpp"

namespace sbx::changes {

struct RepositoryReport {
  std::string path;  // of the work tree, or else of the git directory; absolute
  std::vector<git::Item> items;
  std::optional<std::string> failure;  // why git cannot tell, or could not carry it over

  bool is_empty() const { return items.empty() && !failure; }
};

RepositoryReport review_repository(const Slot& slot, const GitPath& git);

// The work tree's files go first.
RepositoryReport carry_repository(const Slot& slot, const GitPath& git);

// Even `git status` leaves a copy of the index, which would hide what the host has committed since. This drops what
// holds no work, and warns if work keeps the next run behind the host. The caller holds the slot's lock.
void catch_up_with_host(const Slot& slot, const run::Warn& warn);

}  // namespace sbx::changes
