// The part of a review that is about settings, hooks and whatever else a git directory holds.
#pragma once

#include "git/review.hpp"

namespace sbx::git {

// Git LFS names these by their content, and its commits are of no use without them. They are copied as files.
inline constexpr std::string_view kLargeFiles = "lfs/objects";
bool is_large_file(std::string_view path);

void review_files(const Sides& sides, Review& review);

// Whether a change to this file of a git directory means nothing by itself.
bool is_bookkeeping(std::string_view path);

}  // namespace sbx::git
