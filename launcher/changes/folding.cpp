#include "changes/folding.hpp"

#include <algorithm>

#include "changes/workspace.hpp"
#include "git/ignores.hpp"
#include "git/layout.hpp"
#include "util/content.hpp"
#include "util/files.hpp"

namespace sbx::changes {
namespace {

class Folder {
 public:
  Folder(const Batch& batch, const std::vector<std::string>& named, const run::Warn& warn)
      : batch_(batch), named_(named), by_host_(batch.root, warn) {
    for (const Change& change : batch.changes) {
      if (base_name(change.path) == ".gitignore" && S_ISREG(change.now.st_mode)) new_rules_[change.path] = &change;
    }
  }

  // The outermost that is ignored.
  std::optional<std::string> directory_around(const std::string& path) {
    for (size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
      const auto [known, is_new] = known_.try_emplace(path.substr(0, slash));
      if (is_new) known->second = is_ignored(known->first);
      if (known->second) return known->first;
    }
    return std::nullopt;
  }

 private:
  bool is_ignored(const std::string& directory) {
    const std::string whole = host_.whole(directory);
    const bool is_named = std::any_of(named_.begin(), named_.end(), [&](const std::string& path) {
      return is_within(path, whole) || (is_beneath(whole, path) && unfolded_.contains(path));
    });
    const bool is_new = !host_.status_of(directory);
    const bool is_ignored = by_host_.has(whole) || (is_new && by_new_rules(directory));
    if (is_ignored && is_named) unfolded_.insert(whole);
    if (!is_ignored && host_.status_of(directory + "/.git")) by_host_.add_work_tree(whole);
    return is_ignored && !is_named;
  }

  // A sandbox that starts a project also writes its .gitignore. That must not fold away changes to the user's files.
  bool by_new_rules(const std::string& directory) {
    try {
      for (size_t end = 0; end != std::string::npos; end = directory.find('/', end + 1))
        take_rules_from(directory.substr(0, end == 0 ? 0 : end + 1) + ".gitignore");
      return by_sandbox_ && by_sandbox_->has(directory);
    } catch (const Error&) {  // then all is shown
      by_sandbox_.reset();
      new_rules_.clear();
      return false;
    }
  }

  void take_rules_from(const std::string& path) {
    const auto file = new_rules_.extract(path);
    if (!file) return;
    if (!by_sandbox_) {
      git::make_empty_repository(workspace_.emplace().path() + "/.git");
      by_sandbox_.emplace(workspace_->path() + "/.git", workspace_->path());
    }
    const std::string copy = join_path(workspace_->path(), path);
    make_directories(std::string(parent_of(copy)), S_IRWXU);
    copy_to_new_file(Beneath(batch_.source).try_open(file.mapped()->in_source(), O_RDONLY), copy);
  }

  const Batch& batch_;
  const std::vector<std::string>& named_;
  Beneath host_{batch_.root};
  git::IgnoredDirectories by_host_;
  std::map<std::string, const Change*> new_rules_;
  std::optional<Workspace> workspace_;
  std::optional<git::Ignores> by_sandbox_;
  std::map<std::string, bool> known_;
  std::set<std::string> unfolded_;
};

}  // namespace

std::vector<Line> plain_lines(const Batch& batch) {
  std::vector<Line> lines;
  for (size_t index = 0; index < batch.changes.size(); ++index) {
    const Change& change = batch.changes[index];
    if (!is_evident(batch.changes, index))
      lines.push_back({join_path(batch.root, change.path), &change, 0, change.kind});
  }
  // Those of an undo have all deletions first.
  if (batch.is_users_own)
    std::stable_sort(lines.begin(), lines.end(),
                     [](const Line& a, const Line& b) { return PathOrder()(a.path, b.path); });
  return lines;
}

std::vector<Line> folded_lines(const Batch& batch, const std::vector<std::string>& named, const run::Warn& warn) {
  if (batch.changes.empty()) return {};
  Folder folder(batch, named, warn);
  std::vector<Line> lines;
  for (Line& line : plain_lines(batch)) {
    const auto directory = folder.directory_around(line.change->path);
    if (directory) line.path = join_path(batch.root, *directory);
    if (!directory || lines.empty() || lines.back().folded == 0 || lines.back().path != line.path)
      lines.push_back(line);
    if (!directory) continue;
    ++lines.back().folded;
    if (lines.back().kind != line.kind) lines.back().kind = Change::Kind::changed;
  }
  return lines;
}

}  // namespace sbx::changes
