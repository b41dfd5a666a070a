// The part of a review that is about each work tree's HEAD and index.
#pragma once

#include "git/review_refs.hpp"

namespace sbx::git {

// It tells `refs` which branches must not move, because a work tree that has them checked out cannot follow.
void review_checkouts(const Sides& sides, RefReview& refs, Review& review);

}  // namespace sbx::git
