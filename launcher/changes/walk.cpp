#include "changes/walk.hpp"

#include <unistd.h>

#include "changes/change.hpp"
#include "host/local.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/progress.hpp"

namespace sbx::changes {
namespace {

// Without recursion, as a sandbox chooses the depth.
class Walk {
 public:
  Walk(Beneath& tree, const Visitor& visitor) : tree_(tree), visitor_(visitor) {
    const std::string store = resolve_path(state_directory().value()).path;
    if (is_beneath(store, tree.root())) store_ = relative_to(store, tree.root());
  }

  void run() {
    for (visit(""); !left_.empty();) {
      const std::string path = std::move(left_.back());
      left_.pop_back();
      visit(path);
    }
  }

 private:
  void visit(const std::string& path) {
    progress_.step();
    const std::string_view name = base_name(path);
    const auto file = tree_.status_of(path);
    if (!file && errno != ENOENT && errno != ENOTDIR) require(-1, "examine", tree_.whole(path).c_str());
    if (!file) return;
    if (name == ".git" || path == store_ || !is_kept_type(file->st_mode)) {
      if (visitor_.passed_over) visitor_.passed_over(path);
    } else if (visitor_.visit(path, *file) && S_ISDIR(file->st_mode)) {
      enter(path);
    }
  }

  void enter(const std::string& path) {
    const std::string prefix = path.empty() ? "" : path + '/';
    const int directory = tree_.directory_of(prefix);
    errno = -directory;
    const auto entries = directory < 0 ? std::nullopt : list_entries_at(directory, ".");
    if (!entries) {
      if (errno != EACCES && errno != ENOENT && errno != ENOTDIR) require(-1, "list", tree_.whole(path).c_str());
      if (errno == EACCES && visitor_.closed) visitor_.closed(path);
      return;
    }
    if (visitor_.enter && !visitor_.enter(path, *entries)) return;
    for (auto entry = entries->rbegin(); entry != entries->rend(); ++entry) left_.push_back(prefix + entry->name);
  }

  Beneath& tree_;
  const Visitor& visitor_;
  std::optional<std::string> store_;
  std::vector<std::string> left_;
  Progress progress_{"looking through the project"};
};

}  // namespace

void walk_project(Beneath& tree, const Visitor& visitor) { Walk(tree, visitor).run(); }

}  // namespace sbx::changes
