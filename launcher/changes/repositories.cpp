#include "changes/repositories.hpp"

#include <algorithm>
#include <climits>

#include "base/text.hpp"
#include "changes/discard.hpp"
#include "changes/replace.hpp"
#include "changes/repository_copy.hpp"
#include "git/carry.hpp"
#include "git/layout.hpp"
#include "git/review_files.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/replacement.hpp"
#include "util/strings.hpp"
#include "util/times.hpp"

namespace sbx::changes {
namespace {

using State = GitPath::State;

// A submodule's git directory is named after its path, unless that was moved.
std::string path_to_show(const Slot& slot, const GitPath& git) {
  std::string path = join_path(slot.target, git.path);
  if (base_name(path) == ".git") return std::string(parent_of(path));
  const std::string outer = join_path(slot.target, git.outermost);
  if (path == outer || base_name(outer) != ".git") return path;
  return std::string(parent_of(outer)) + replace_all(path.substr(outer.size()), "/modules/", "/");
}

// A pointer to anywhere else could lead git to settings and hooks that came over as plain files.
bool points_to_submodule(const Slot& slot, const GitPath& pointer) {
  const Change& file = pointer.inside.front();
  if (!S_ISREG(file.now.st_mode)) return false;
  const std::string content = Beneath(slot.upper()).content_of(file.path, file.now, PATH_MAX).value_or("");
  std::string_view rest = std::string_view(content).substr(0, content.size() - (content.ends_with('\n') ? 1 : 0));
  std::string above(parent_of(join_path(slot.target, pointer.path)));
  if (!take_prefix(rest, "gitdir: ")) return false;
  while (take_prefix(rest, "../")) above = std::string(parent_of(above));
  return rest.starts_with(".git/modules/") && is_within(above, slot.target) &&
         rest.find("..") == std::string_view::npos && printable(rest) == rest;
}

// `git worktree add ../wt` has registered it in the project's real repository, and only its files are in the overlay.
bool points_to_own_repository(const Slot& slot, const GitPath& pointer) {
  const Change& file = pointer.inside.front();
  const auto root = git::work_tree_around(slot.project);
  if (!root || !S_ISREG(file.now.st_mode) || file.kind != Change::Kind::added) return false;
  const std::string content = Beneath(slot.upper()).content_of(file.path, file.now, PATH_MAX).value_or("");
  std::string_view name = trim(content);
  const std::string entries = *root + "/.git/worktrees/";
  if (!take_prefix(name, "gitdir: " + entries) || !is_plain_word(name) || name.starts_with('.')) return false;
  const std::string entry = entries + std::string(name);
  return content == text_of("gitdir: {}\n", entry) && read_regular_file(AT_FDCWD, entry + "/commondir") == "../..\n" &&
         read_regular_file(AT_FDCWD, entry + "/gitdir") == join_path(slot.target, file.path) + '\n' &&
         !link_status_of(entry + "/config.worktree");
}

std::vector<git::Item> items_without_git(const Slot& slot, const GitPath& git) {
  using enum git::Item::Kind;
  if (git.state == State::deleted) return {{left_out, "the deletion of the repository"}};
  if (git.state == State::replaced) return {{left_out, "the replacement of the repository"}};
  if (points_to_submodule(slot, git)) return {{repository, "linked as a submodule"}};
  if (points_to_own_repository(slot, git)) return {{repository, "linked as a worktree"}};
  return {{left_out, "a link to a repository elsewhere"}};
}

void add_files(const Slot& slot, std::vector<Change> changes) {
  for (const Conflict& conflict : replace_files({slot.target, slot.upper(), std::move(changes)}, nullptr))
    fail("{} {}", conflict.path, conflict.reason);
}

// The git directory itself if it is new, and the files of Git LFS. Nothing that the host has is replaced.
std::vector<Change> plain_additions(const Slot& slot, const GitPath& git) {
  Beneath host(slot.target);
  Beneath upper(slot.upper());
  std::vector<Change> changes;
  for (size_t end = git.outermost.size(); end <= git.path.size(); ++end) {
    const std::string path = git.path.substr(0, end);
    if ((end == git.path.size() || git.path[end] == '/') && !host.status_of(path))
      changes.push_back({Change::Kind::added, path, {}, upper.status_of(path).value()});
  }
  const std::string large = join_path('/' + git.path, git::kLargeFiles).substr(1);
  std::copy_if(git.inside.begin(), git.inside.end(), std::back_inserter(changes), [&](const Change& change) {
    const bool belongs = change.is_directory()
                             ? is_within(large, change.path) || is_within(change.path, large)
                             : S_ISREG(change.now.st_mode) &&
                                   git::is_large_file(change.path.substr(large.size() - git::kLargeFiles.size()));
    return change.kind == Change::Kind::added && belongs && !host.status_of(change.path);
  });
  return changes;
}

template <typename Work>
RepositoryReport report_of(const Slot& slot, const GitPath& git, Work work) {
  try {
    return {path_to_show(slot, git), work()};
  } catch (const Error& error) {
    return {path_to_show(slot, git), {}, error.what()};
  }
}

// Git makes and removes lock files at the top of a git directory for nearly all that it does.
bool has_host_used(const Slot& slot, const std::string& path, const timespec& since) {
  const auto host = link_status_of(join_path(slot.target, path));
  if (host && is_later(host->st_ctim, since)) return true;
  const auto inner = list_entries(join_path(slot.upper(), path)).value_or(std::vector<DirectoryEntry>());
  const bool is_repository = git::is_repository(AT_FDCWD, join_path(slot.target, path));
  return host && std::any_of(inner.begin(), inner.end(), [&](const DirectoryEntry& entry) {
           const bool leads_on = !is_repository || entry.name == "modules" || entry.name == "worktrees";
           return S_ISDIR(entry.type) && leads_on &&
                  has_host_used(slot, join_path('/' + path, entry.name).substr(1), since);
         });
}

void catch_up_in(const Slot& slot, const std::string& outermost, const run::Warn& warn) {
  std::vector<std::string> idle;
  bool holds_work = false;
  for (const GitPath& git : differences_in(slot, outermost).repositories) {
    holds_work = holds_work || git.state != State::directory || git.is_in_replaced_directory;
    if (git.state != State::directory || git.is_in_replaced_directory) continue;
    const RepositoryCopy copy(slot, git);
    const git::Review review = git::review(copy.sides());
    holds_work = holds_work || !review.items.empty();
    for (const git::Checkout& checkout : review.idle_indexes)
      idle.push_back(join_path('/' + git.path, checkout + "index").substr(1));
    if (!review.is_behind_host || review.items.empty()) continue;
    warn(
        text_of("the host has new commits in {}, but the overlay holds git work of its own there, so this run takes "
                "their files for uncommitted changes; `sbx-launch changes apply` brings the two together",
                path_to_show(slot, git)));
  }
  for (const std::string& path : holds_work ? idle : std::vector{outermost}) discard_changes(slot, path);
}

}  // namespace

RepositoryReport review_repository(const Slot& slot, const GitPath& git) {
  return report_of(slot, git, [&] {
    if (git.state != State::directory) return items_without_git(slot, git);
    return git::review(RepositoryCopy(slot, git).sides()).items;
  });
}

RepositoryReport carry_repository(const Slot& slot, const GitPath& git) {
  return report_of(slot, git, [&] {
    if (git.state == State::pointer && (points_to_submodule(slot, git) || points_to_own_repository(slot, git)))
      add_files(slot, git.inside);
    if (git.state != State::directory) return items_without_git(slot, git);
    const RepositoryCopy copy(slot, git);
    git::Review review = git::review(copy.sides());
    add_files(slot, plain_additions(slot, git));
    Beneath(slot.target).open(git.path, O_PATH | O_DIRECTORY);  // git would follow a link on the way
    git::carry(copy.sides(), review);
    return std::move(review.items);
  });
}

void catch_up_with_host(const Slot& slot, const run::Warn& warn) {
  std::set<std::string> paths{git::is_repository(AT_FDCWD, slot.target) ? "" : ".git"};
  const auto around = is_beneath(slot.project, slot.target) ? git::work_tree_around(slot.project) : std::nullopt;
  if (around && is_within(*around, slot.target)) paths.emplace(relative_to(*around + "/.git", slot.target));
  for (const std::string& path : paths) {
    const auto copied = link_status_of(join_path(slot.upper(), path));
    try {
      if (copied && S_ISDIR(copied->st_mode) && has_host_used(slot, path, first_change_to(slot, path)))
        catch_up_in(slot, path, warn);
    } catch (const Error& error) {
      warn(text_of("this run may not see the host's latest commits in {}: {}", join_path(slot.target, path),
                   error.what()));
    }
  }
}

}  // namespace sbx::changes
