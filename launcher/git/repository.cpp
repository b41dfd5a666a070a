#include "git/repository.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::git {
namespace {

std::vector<Commit> commits_in(const std::string& lines) {
  std::vector<Commit> commits;
  for (std::string_view line : split(lines, "\n")) {
    const std::string id(take_field(line, " "));
    commits.push_back({id, std::string(line)});
  }
  return commits;
}

}  // namespace

Refs refs_of(const Git& git) {
  Refs refs;
  const std::string lines = git.output({"for-each-ref", "--format=%(refname) %(objectname) %(symref)"});
  for (std::string_view line : split(lines, "\n")) {
    Ref& ref = refs[std::string(take_field(line, " "))];
    ref.id = take_field(line, " ");
    ref.is_symbolic = !line.empty();
  }
  return refs;
}

Head head_of(const Git& git, const Refs& refs) {
  const auto branch = git.answer({"symbolic-ref", "--quiet", "HEAD"});
  if (!branch) return {"", std::string(trim(git.output({"rev-parse", "--verify", "HEAD^{commit}"})))};
  const auto ref = refs.find(*branch);
  return {*branch, ref != refs.end() ? ref->second.id : ""};
}

std::vector<Commit> reflog_of(const Git& git, const std::string& ref) {
  return commits_in(git.output({"log", "--no-show-signature", "-g", "-1000", "--format=%H %gs", ref, "--"}));
}

std::vector<Commit> stashes_of(const Git& git, const Refs& refs) {
  const auto newest = refs.find("refs/stash");
  if (newest == refs.end()) return {};
  auto stashes = reflog_of(git, "refs/stash");
  if (stashes.empty()) stashes.push_back({newest->second.id, "stash"});
  std::reverse(stashes.begin(), stashes.end());
  return stashes;
}

std::vector<std::string> recent_trees_of(const Git& git) {
  std::vector<std::string> trees;
  for (Commit& entry :
       commits_in(git.output({"log", "--no-show-signature", "-g", "-50", "--format=%T", "HEAD", "--"}))) {
    if (std::find(trees.begin(), trees.end(), entry.id) == trees.end()) trees.push_back(std::move(entry.id));
  }
  return trees;
}

std::string tree_of(const Git& git, const std::string& commit) {
  return std::string(trim(git.output(commit.empty() ? Words{"hash-object", "-t", "tree", "--stdin"}
                                                    : Words{"rev-parse", "--verify", commit + "^{tree}"})));
}

bool is_ancestor(const Git& git, const std::string& commit, const std::string& descendant) {
  return git.output({"rev-list", "-1", commit, '^' + descendant, "--"}).empty();
}

Commits commits_between(const Git& git, const Words& known, const std::string& tip) {
  constexpr size_t kMostListed = 100;
  const std::string range = revisions({tip}, known);
  Commits commits;
  commits.newest =
      commits_in(git.output({"rev-list", text_of("-{}", kMostListed), "--pretty=oneline", "--stdin"}, range));
  commits.count = commits.newest.size();
  if (commits.count == kMostListed)
    commits.count = parse_number(trim(git.output({"rev-list", "--count", "--stdin"}, range)), SIZE_MAX).value();
  return commits;
}

std::set<std::string> paths_between(const Git& git, const std::string& tree, const std::string& other) {
  if (tree == other) return {};
  const std::string listed = git.output({"diff-tree", "-r", "-z", "--name-only", tree, other, "--"});
  const auto names = split(listed, kNul);
  return {names.begin(), names.end()};
}

std::vector<Setting> settings_in(const Git& git, const std::string& file) {
  std::vector<Setting> settings;
  if (!link_status_of(file)) return settings;
  const std::string listed = git.output({"config", "--no-includes", "--list", "-z", "--file", file});
  for (std::string_view entry : split(listed, kNul)) {
    const std::string key(take_field(entry, "\n"));
    settings.emplace_back(key, entry);
  }
  return settings;
}

std::string revisions(const Words& tips, const Words& known) {
  std::string lines;
  for (const std::string& id : tips) lines.append(id).append(1, '\n');
  for (const std::string& id : known) lines.append(1, '^').append(id).append(1, '\n');
  return lines;
}

}  // namespace sbx::git
