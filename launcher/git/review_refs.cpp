#include "git/review_refs.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "util/strings.hpp"

namespace sbx::git {
namespace {

using Kind = Item::Kind;

constexpr std::string_view kBranches = "refs/heads/";
constexpr std::string_view kTags = "refs/tags/";
constexpr std::string_view kRemotes = "refs/remotes/";

// Refs are files, so `a` and `a/b` cannot both exist.
template <typename Names>
bool is_taken(const Names& names, const std::string& name) {
  for (size_t slash = 0; (slash = name.find('/', slash + 1)) != std::string::npos;) {
    if (names.contains(name.substr(0, slash))) return true;
  }
  return names.contains(name) || names.lower_bound(name + '/') != names.lower_bound(name + '0');
}

bool has(const std::vector<Commit>& commits, const Commit& wanted) {
  return std::any_of(commits.begin(), commits.end(), [&](const Commit& it) { return it.id == wanted.id; });
}

}  // namespace

bool RefReview::is_free(const std::string& name) const { return !is_taken(host_, name) && !is_taken(made_, name); }

bool RefReview::can_arrive(const std::string& branch) const {
  const auto theirs = own_.find(branch);
  const auto ours = host_.find(branch);
  if (!branch.starts_with(kBranches)) return false;
  if (ours == host_.end()) return is_free(branch);
  if (theirs == own_.end() || ours->second.is_symbolic) return false;
  const std::string& id = theirs->second.id;
  return ours->second.id == id || (is_ancestor(sides_.sandbox(), ours->second.id, id) && !has_host_rewound(branch, id));
}

// A fast-forward would bring back what the host has taken off the branch, perhaps a secret.
bool RefReview::has_host_rewound(const std::string& branch, const std::string& id) const {
  if (!sides_.has_host_moved(branch)) return false;
  Words known{host_.at(branch).id};
  const size_t coming = commits_between(sides_.sandbox(), known, id).count;
  for (Commit& entry : reflog_of(sides_.host(), branch)) known.push_back(std::move(entry.id));
  return commits_between(sides_.sandbox(), known, id).count < coming;
}

void RefReview::update(const std::string& name, const std::string& id, const std::string& remark) {
  const auto old = host_.find(name);
  review_.refs.push_back({name, id, old != host_.end() ? old->second.id : ""});
  made_.insert(name);
  if (name.starts_with(kRemotes)) return;
  Item item{name.starts_with(kTags) ? Kind::tag : Kind::branch, short_name(name)};
  if (item.kind == Kind::branch) {
    item.commits =
        commits_between(sides_.sandbox(), old != host_.end() ? Words{old->second.id} : sides_.host_tips(), id);
    item.text += text_of(": {}{}", old != host_.end() ? "" : "new, ", counted(item.commits.count, "commit"));
  }
  item.text += remark;
  review_.items.push_back(std::move(item));
}

void RefReview::keep_beside(const std::string& name, const std::string& id, const std::string& why) {
  const bool is_tag = name.starts_with(kTags);
  constexpr unsigned kMostTries = 1000;
  for (unsigned number = 1; number <= kMostTries; ++number) {
    const std::string beside =
        text_of("{}sbx{}/{}", is_tag ? kTags : kBranches, number > 1 ? text_of("-{}", number) : "", short_name(name));
    const auto there = host_.find(beside);
    if (there != host_.end() && there->second.id == id) return;
    const bool follows = there != host_.end() && !is_tag && !there->second.is_symbolic && !held_.contains(beside) &&
                         !made_.contains(beside) && is_ancestor(sides_.sandbox(), there->second.id, id);
    if (follows || (is_free(beside) && !own_.contains(beside))) return update(beside, id, ", as " + why);
  }
  fail("no name is free for the sandbox's {}", short_name(name));
}

void RefReview::review_branch(const std::string& name, const std::string& id) {
  const std::string branch = short_name(name);
  if (can_arrive(name)) {
    const auto held = host_.contains(name) ? held_.find(name) : held_.end();
    return held == held_.end() ? update(name, id, "") : keep_beside(name, id, branch + ' ' + held->second);
  }
  const auto ours = host_.find(name);
  const bool has_moved = sides_.has_host_moved(name);
  if (ours == host_.end()) return keep_beside(name, id, "the name " + branch + " is in the way of another");
  review_.is_behind_host |= has_moved;
  if (!is_ancestor(sides_.sandbox(), id, ours->second.id))
    return keep_beside(name, id, branch + (has_moved ? " has moved on the host" : " was rewritten"));
  if (!has_moved) review_.leave_out(text_of("the reset of {} to {}", branch, id.substr(0, 12)));
}

void RefReview::review_ref(const std::string& name, const Ref& ref) {
  const auto ours = host_.find(name);
  if (name == "refs/stash" || (ours != host_.end() && ours->second.id == ref.id)) return;
  if (name.starts_with(kRemotes)) {
    // They say what a server has, which is not for a sandbox to tell the user.
    if (!ref.is_symbolic && host_.empty()) update(name, ref.id, "");
    if (!ref.is_symbolic && !host_.empty() && (sides_.has_touched(name) || !sides_.has_host_moved(name)))
      remote_.insert(name.substr(kRemotes.size()));
    return;
  }
  if (name.starts_with(kBranches)) return review_branch(name, ref.id);
  if (!name.starts_with(kTags)) return review_.leave_out(text_of("{} at {}", name, ref.id.substr(0, 12)));
  is_free(name) ? update(name, ref.id, "") : keep_beside(name, ref.id, "the host has another " + short_name(name));
}

void RefReview::review_deletions() {
  std::set<std::string> deleted;
  for (const auto& [name, ref] : host_) {
    if (!own_.contains(name) && name != "refs/stash" && !sides_.has_host_moved(name)) deleted.insert(short_name(name));
  }
  if (!deleted.empty()) review_.leave_out("the deletion of " + some_of(deleted));
}

void RefReview::review_detached() {
  for (const std::string& commit : detached_) {
    Words known = sides_.host_tips();
    for (const RefUpdate& ref : review_.refs) known.push_back(ref.id);
    for (const CheckoutUpdate& update : review_.checkouts) {
      if (update.head && !update.head->commit.empty()) known.push_back(update.head->commit);
    }
    if (commits_between(sides_.sandbox(), known, commit).count > 0)
      keep_beside("detached", commit, "HEAD was on no branch");
  }
}

void RefReview::review_stashes() {
  if (!sides_.has_touched("logs/refs/stash") && !sides_.has_touched("refs/stash") && !sides_.has_touched("reftable"))
    return;
  const std::vector<Commit> theirs = stashes_of(sides_.sandbox(), own_);
  const std::vector<Commit> ours = stashes_of(sides_.host(), host_);
  for (const Commit& stash : theirs) {
    if (has(ours, stash)) continue;
    review_.stashes.push_back(stash);
    review_.items.push_back({Kind::stash, stash.subject});
  }
  for (const Commit& stash : ours) {
    if (!has(theirs, stash) && !sides_.has_host_moved("refs/stash"))
      review_.leave_out("the dropping of the stash " + in_quotes(stash.subject));
  }
}

void RefReview::finish() {
  for (const auto& [name, ref] : own_) review_ref(name, ref);
  review_detached();
  review_deletions();
  review_stashes();
  if (!remote_.empty()) review_.leave_out(text_of("the state of {}; run `git fetch`", some_of(remote_)));
}

}  // namespace sbx::git
