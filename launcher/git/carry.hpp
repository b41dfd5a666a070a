#pragma once

#include "git/review.hpp"

namespace sbx::git {

// Does to the host's repository what the review says, making it if need be. Git checks each object, and moves a ref
// only from where it was seen. After an interruption, a new review finds what is left to do.
void carry(const Sides& sides, const Review& review);

}  // namespace sbx::git
