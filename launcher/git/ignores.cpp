#include "git/ignores.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "git/layout.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::git {
namespace {

constexpr int kPatienceInMilliseconds = 10'000;  // a FIFO in the place of a .gitignore stops git for ever

}  // namespace

Ignores::Ignores(const std::string& repository, const std::string& work_tree)
    : git_(Git(repository, work_tree, {{"/"}}).with_users_settings().with("GIT_WORK_TREE", work_tree)) {}

bool Ignores::has(const std::string& directory) {
  if (!matches(directory)) return false;
  if (!tracked_) tracked_ = git_.with_patience(kPatienceInMilliseconds).output({"ls-files", "-z", "--cached"});
  if (names_.empty()) names_ = split(*tracked_, kNul);
  const auto next = std::lower_bound(names_.begin(), names_.end(), directory + '/');
  return (next == names_.end() || !is_beneath(*next, directory)) &&
         !std::binary_search(names_.begin(), next, directory);
}

// With the index, git would search all of it for each question.
bool Ignores::matches(const std::string& directory) {
  if (!process_) {
    auto [ours, theirs] = make_socket_pair(SOCK_STREAM);
    process_ = git_.start({"check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching"}, theirs.get(),
                          theirs.get(), file_with("").get());
    socket_ = std::move(ours);
  }
  const auto ask = [&](const std::string& path) {
    if (send(socket_.get(), path.c_str(), path.size() + 1, MSG_NOSIGNAL) < 0) fail("git check-ignore has failed");
    next_field();  // the rule's file
    next_field();  // its line
    const std::string pattern = next_field();
    next_field();  // the question
    return !pattern.empty() && pattern[0] != '!';
  };
  // Only a slash tells git that a missing path is a directory. But with one, `name/*` would match it too.
  const bool exists = link_status_of(join_path(git_.work_tree(), directory)).has_value();
  return ask("./" + directory + (exists ? "" : "/"));
}

std::string Ignores::next_field() {
  while (unread_.find('\0') == std::string::npos) {
    char buffer[4096];
    pollfd answer{socket_.get(), POLLIN, 0};
    if (poll(&answer, 1, kPatienceInMilliseconds) == 0) fail("git check-ignore does not answer");
    const ssize_t count = recv(socket_.get(), buffer, sizeof buffer, 0);
    if (count <= 0) fail("git check-ignore has failed");
    unread_.append(buffer, static_cast<size_t>(count));
  }
  std::string field = unread_.substr(0, unread_.find('\0'));
  unread_.erase(0, field.size() + 1);
  return field;
}

IgnoredDirectories::IgnoredDirectories(const std::string& top, run::Warn warn) : warn_(std::move(warn)) {
  const auto around = work_tree_around(top);
  if (!around) return;
  add_work_tree(*around);
  // Such as a home that is a repository and ignores all that it does not track.
  if (*around != top && has(top)) work_trees_.clear();
}

void IgnoredDirectories::add_work_tree(const std::string& path) {
  // A walk does not come back, so the gits of the trees that it has left can end.
  std::erase_if(work_trees_, [&](const auto& tree) { return !is_within(path, tree.first); });
  work_trees_.try_emplace(path, std::in_place, join_path(path, ".git"), path);
}

bool IgnoredDirectories::has(const std::string& path) {
  const auto tree = find_enclosing(work_trees_, parent_of(path));
  if (tree == work_trees_.end() || !tree->second) return false;
  try {
    return tree->second->has(std::string(relative_to(path, tree->first)));
  } catch (const Error& error) {
    tree->second.reset();
    warn_(text_of("cannot tell which directories git ignores in {}, so none is taken to be: {}", tree->first,
                  error.what()));
    return false;
  }
}

}  // namespace sbx::git
