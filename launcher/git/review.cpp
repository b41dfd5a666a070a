#include "git/review.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "git/review_checkouts.hpp"
#include "git/review_files.hpp"
#include "git/review_refs.hpp"

namespace sbx::git {

std::string_view name_of(Item::Kind kind) {
  constexpr std::string_view kNames[] = {"repo",   "branch",  "tag", "stash",   "head",
                                         "staged", "setting", "lfs", "left out"};
  static_assert(std::size(kNames) == static_cast<size_t>(Item::Kind::left_out) + 1);
  return kNames[static_cast<size_t>(kind)];
}

Review review(const Sides& sides) {
  Review found;
  if (!sides.exists_on_host()) found.items.push_back({Item::Kind::repository, "new"});
  RefReview refs(sides, found);
  review_checkouts(sides, refs, found);
  refs.finish();
  review_files(sides, found);
  std::stable_sort(found.items.begin(), found.items.end(),
                   [](const Item& a, const Item& b) { return a.kind < b.kind; });
  return found;
}

std::string short_name(std::string_view ref) {
  if (!take_prefix(ref, "refs/heads/")) take_prefix(ref, "refs/tags/");
  return std::string(ref);
}

}  // namespace sbx::git
