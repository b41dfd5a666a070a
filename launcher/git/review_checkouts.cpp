#include "git/review_checkouts.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "util/content.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx::git {
namespace {

using Kind = Item::Kind;

// While one of these exists, git is in the middle of something.
constexpr std::pair<const char*, const char*> kOperations[] = {
    {"MERGE_HEAD", "merge"},    {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
    {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"},          {"BISECT_LOG", "bisection"}};

std::optional<std::string> operation_on_host(const Sides& sides, const Checkout& checkout) {
  for (const auto& [file, operation] : kOperations) {
    if (link_status_of(join_path(sides.places().host, checkout + file))) return operation;
  }
  return std::nullopt;
}

bool has_any_beneath(const std::set<std::string>& files, const std::set<std::string>& others) {
  return std::any_of(files.begin(), files.end(), [&](const std::string& file) {
    const auto next = others.lower_bound(file + '/');
    return next != others.end() && is_beneath(*next, file);
  });
}

class CheckoutReview {
 public:
  CheckoutReview(const Sides& sides, const Checkout& checkout, Head ours, RefReview& refs, Review& review)
      : sides_(sides), checkout_(checkout), ours_(std::move(ours)), refs_(refs), review_(review) {}

  // `checked_out` holds the branches of all the host's work trees, and of those that are to switch.
  void run(std::set<std::string>& checked_out) {
    if (!link_status_of(join_path(sides_.places().copy, checkout_ + "HEAD"))) {
      refs_.hold(ours_.branch, "is checked out" + place_);
      return review_.leave_out("the removal of the worktree " + name_);
    }
    theirs_ = head_of(git_, sides_.sandbox_refs());
    read_index();
    keep_what_head_left();
    if (theirs_ == ours_) return review_staged();
    if (can_follow(checked_out) && follow()) {
      checked_out.insert(theirs_.branch);
      return;
    }
    refs_.hold(ours_.branch,
               "is checked out" + place_ +
                   (sides_.places().has_files ? " with other work" : " and its files were not asked for"));
    review_.is_behind_host |= has_host_moved();
    if (theirs_.branch.empty()) refs_.keep_detached(theirs_.commit);
    if (sides_.has_touched(checkout_ + "HEAD") && (theirs_.branch != ours_.branch || theirs_.branch.empty()))
      review_.leave_out(text_of("the switch to {}{}", name_of(theirs_), place_));
    if (staged_) leave_staged_out(paths_between(git_, tree_of(git_, theirs_.commit), *staged_));
  }

 private:
  static std::string name_of(const Head& head) {
    return head.branch.empty() ? head.commit.substr(0, 12) : short_name(head.branch);
  }

  void read_index() {
    for (const auto& [file, operation] : kOperations) {
      if (is_busy_ || !sides_.has_touched(checkout_ + file) || operation_on_host(sides_, checkout_)) continue;
      is_busy_ = true;
      review_.leave_out(text_of("an unfinished {}{}", operation, place_));
    }
    const std::string index = checkout_ + "index";
    if (!sides_.has_touched(index) || !link_status_of(join_path(sides_.places().copy, index))) return;
    staged_ = git_.answer({"write-tree", "--missing-ok"});
    if (!staged_ && !is_busy_) review_.leave_out("an index with conflicts or damage" + place_);
  }

  // Commits on no branch, which the sandbox made and then switched away from.
  void keep_what_head_left() {
    if (theirs_.commit.empty() || !sides_.has_touched(checkout_ + "logs/HEAD")) return;
    std::set<std::string> left;
    const auto starts_of = [&](const Git& git, const auto& take) {
      for (const Commit& entry : reflog_of(git, "HEAD")) {
        std::string_view words = entry.subject;
        const std::string_view start = take_prefix(words, "checkout: moving from ") ? take_field(words, " ") : "";
        if (start.size() == entry.id.size() && start.find_first_not_of(kHexDigits) == std::string_view::npos)
          take(std::string(start));
      }
    };
    starts_of(git_, [&](std::string commit) { left.insert(std::move(commit)); });
    if (!left.empty() && !ours_.commit.empty())
      starts_of(sides_.host(checkout_), [&](const std::string& commit) { left.erase(commit); });
    for (const std::string& commit : left) {
      if (commit != ours_.commit && git_.answer({"cat-file", "-e", commit})) refs_.keep_detached(commit);
    }
  }

  bool has_host_moved() const {
    if (!sides_.exists_on_host()) return false;
    // An interrupted apply may have brought the branch to where the sandbox has it.
    const auto own = sides_.sandbox_refs().find(ours_.branch);
    const bool has_arrived = sides_.has_touched("logs/" + ours_.branch) && own != sides_.sandbox_refs().end() &&
                             own->second.id == ours_.commit && theirs_ != ours_;
    return sides_.has_host_moved(checkout_ + "HEAD") ||
           (!ours_.branch.empty() && !has_arrived && sides_.has_host_moved(ours_.branch));
  }

  bool can_follow(const std::set<std::string>& checked_out) const {
    if (operation_on_host(sides_, checkout_) || !sides_.places().has_files) return false;
    if (!theirs_.branch.empty() && !refs_.can_arrive(theirs_.branch)) return false;
    if (!theirs_.branch.empty() && theirs_.branch == ours_.branch) return true;
    if (theirs_.branch.empty() ? is_busy_ : checked_out.contains(theirs_.branch)) return false;
    if (ours_.commit.empty()) return true;
    if (has_host_moved()) return false;
    // Only HEAD may lead to the host's commit.
    Words known = sides_.host_tips();
    if (!theirs_.commit.empty()) known.push_back(theirs_.commit);
    return !ours_.branch.empty() || commits_between(git_, known, ours_.commit).count == 0;
  }

  bool follow() {
    const std::string from = tree_of(git_, ours_.commit);
    const std::string committed = tree_of(git_, theirs_.commit);
    // The branch was moved from elsewhere, and this work tree's files did not go with it.
    if (from != committed && !sides_.has_touched(checkout_ + "index")) return false;
    const bool takes_staged = staged_ && can_stage(from, *staged_);
    if (!takes_staged && !can_stage(from, committed)) return false;
    const bool switches = theirs_.branch != ours_.branch || theirs_.branch.empty();
    review_.checkouts.push_back({checkout_, from, takes_staged ? *staged_ : committed,
                                 switches ? std::optional(theirs_) : std::nullopt,
                                 ours_.branch.empty() ? ours_.commit : ""});
    if (switches) review_.items.push_back({Kind::head, text_of("switches to {}{}", name_of(theirs_), place_)});
    const auto paths = paths_between(git_, committed, staged_.value_or(committed));
    if (takes_staged && !paths.empty()) review_.items.push_back({Kind::staged, some_of(paths) + place_});
    if (!takes_staged) leave_staged_out(paths);
    return true;
  }

  // Both sides are at one commit, but the sandbox's index may stem from an earlier one.
  void review_staged() {
    if (!staged_) return;
    const auto on_host = staged_on_host();
    if (on_host == staged_) return review_.idle_indexes.push_back(checkout_);
    const std::string from = closest_tree();
    std::set<std::string> paths = paths_between(git_, from, *staged_);
    if (on_host && !paths.empty()) {
      const auto unlike = paths_between(git_, *on_host, *staged_);
      std::erase_if(paths, [&](const std::string& path) { return !unlike.contains(path); });
    }
    const bool fits = !paths.empty() && can_stage(from, *staged_);
    // If the sandbox added no object, what does not fit is what the host itself had staged.
    if (paths.empty() || (!fits && !sides_.has_touched("objects"))) return review_.idle_indexes.push_back(checkout_);
    review_.is_behind_host |= has_host_moved();
    if (!fits || operation_on_host(sides_, checkout_) || !sides_.places().has_files) return leave_staged_out(paths);
    review_.checkouts.push_back({checkout_, from, *staged_});
    review_.items.push_back({Kind::staged, some_of(paths) + place_});
  }

  std::string closest_tree() const {
    std::string closest = tree_of(git_, theirs_.commit);
    if (closest == staged_ || ours_.commit.empty() || !has_host_moved()) return closest;
    std::vector<std::string> recent = recent_trees_of(sides_.host(checkout_));
    // The host may have left the branch that the sandbox was committing on.
    for (const auto& [name, ref] : sides_.sandbox_refs()) {
      if (name.starts_with("refs/heads/") && sides_.has_touched(name)) recent.push_back(tree_of(git_, ref.id));
    }
    if (std::find(recent.begin(), recent.end(), *staged_) != recent.end()) return *staged_;
    size_t least = paths_between(git_, closest, *staged_).size();
    for (const std::string& tree : recent) {
      const size_t distance = paths_between(git_, tree, *staged_).size();
      if (distance >= least) continue;
      least = distance;
      closest = tree;
    }
    return closest;
  }

  void leave_staged_out(const std::set<std::string>& paths) {
    if (!paths.empty()) review_.leave_out(text_of("the staging of {}{}", some_of(paths), place_));
  }

  // On a copy, as git writes an index whenever it works with one.
  Git with_hosts_index() const {
    const std::string host = join_path(sides_.places().host, checkout_);
    const std::string copy = join_path(sides_.places().copy, checkout_);
    for (const std::string& name : list_directory(host).value_or(Words())) {
      const std::string into = join_path(copy, name == "index" ? "host-index" : name);
      if ((name == "index" || name.starts_with("sharedindex.")) && !link_status_of(into))
        copy_to_new_file(open_path(join_path(host, name).c_str(), O_RDONLY | O_NONBLOCK), into);
    }
    return git_.with("GIT_INDEX_FILE", copy + "/host-index");
  }

  std::optional<std::string> staged_on_host() const {
    return with_hosts_index().answer({"write-tree", "--missing-ok"});
  }

  // Not if the host has staged something else for one of the paths, or for a file above or beneath one. Git checks only
  // the first.
  bool can_stage(const std::string& from, const std::string& to) const {
    if (from == to) return true;
    const auto on_host = staged_on_host();
    if (!on_host || !with_hosts_index().answer({"read-tree", "--dry-run", "-m", "-i", from, to})) return false;
    const auto unlike = paths_between(git_, *on_host, to);
    std::set<std::string> own = paths_between(git_, from, *on_host);
    std::erase_if(own, [&](const std::string& path) { return !unlike.contains(path); });
    if (own.empty()) return true;
    const auto coming = paths_between(git_, from, to);
    return !has_any_beneath(own, coming) && !has_any_beneath(coming, own);
  }

  const Sides& sides_;
  const Checkout& checkout_;
  const Head ours_;
  RefReview& refs_;
  Review& review_;
  const Git git_ = sides_.sandbox(checkout_);
  const std::string name_{base_name(join_path("/", checkout_))};
  const std::string place_ = checkout_.empty() ? "" : " in the worktree " + name_;
  Head theirs_;
  std::optional<std::string> staged_;  // the sandbox's index as a tree, if it wrote one
  bool is_busy_ = false;
};

void review_new_worktrees(const Sides& sides, const std::vector<Checkout>& known, RefReview& refs, Review& review) {
  for (const std::string& name : list_directory(sides.places().copy + "/worktrees").value_or(Words())) {
    const Checkout checkout = text_of("worktrees/{}/", name);
    if (std::find(known.begin(), known.end(), checkout) != known.end() || !sides.has_touched(checkout + "HEAD"))
      continue;
    const Head head = head_of(sides.sandbox(checkout), sides.sandbox_refs());
    if (head.branch.empty()) refs.keep_detached(head.commit);
    review.leave_out(
        text_of("the new worktree {}, with its index; its commits come over, and its files as plain ones", name));
  }
}

}  // namespace

void review_checkouts(const Sides& sides, RefReview& refs, Review& review) {
  const std::vector<Checkout> checkouts = sides.checkouts();
  const bool is_bare = sides.sandbox_setting("core.bare", "") == "true" && base_name(sides.places().host) != ".git";
  std::vector<Head> heads;
  std::set<std::string> checked_out;
  for (const Checkout& checkout : checkouts) {
    const bool has_head = sides.exists_on_host() && !(is_bare && checkout.empty());
    heads.push_back(has_head ? head_of(sides.host(checkout), sides.host_refs()) : Head());
    if (!heads.back().commit.empty()) checked_out.insert(heads.back().branch);
    // A rebase has its branch checked out without HEAD saying so.
    if (const auto operation = operation_on_host(sides, checkout)) {
      for (const auto& [name, ref] : sides.host_refs())
        refs.hold(name, "may be part of the host's unfinished " + *operation);
    }
  }
  for (size_t index = is_bare ? 1 : 0; index < checkouts.size(); ++index)
    CheckoutReview(sides, checkouts[index], heads[index], refs, review).run(checked_out);
  review_new_worktrees(sides, checkouts, refs, review);
}

}  // namespace sbx::git
