#include "changes/stranded.hpp"

#include "host/local.hpp"
#include "util/files.hpp"

namespace sbx::changes {
namespace {

struct StrandedSearch {
  const Policy& policy;
  const Layout& layout;
  const timespec& start;
  const std::string& home;
  std::vector<std::string> found;

  void look_in(const std::string& directory) {
    const auto& [root, overlay] = layout.enclosing(directory);
    if (overlay.upper.empty()) return;
    const std::string upper =
        directory == root ? overlay.upper : join_path(overlay.upper, relative_to(directory, root));
    for (const auto& [name, type] : list_entries(upper).value_or(std::vector<DirectoryEntry>())) {
      const std::string path = join_path(directory, name);
      // Tools keep their caches under such names.
      if (!S_ISDIR(type) || name.starts_with('.') || name.starts_with("__") || is_spared(path)) continue;
      const auto own = link_status_of(join_path(upper, name));
      if (link_status_of(path)) {
        look_in(path);
      } else if (own && std::tie(own->st_ctim.tv_sec, own->st_ctim.tv_nsec) >= std::tie(start.tv_sec, start.tv_nsec)) {
        found.push_back(path);
      }
    }
  }

  bool is_spared(const std::string& path) const {
    const auto rule = policy.hide.find(join_path(home_directory().value_or(home), relative_to(path, home)));
    return rule != policy.hide.end() && rule->second.spares;
  }
};

}  // namespace

std::vector<std::string> stranded_directories(const Policy& policy, const Layout& layout, const timespec& start) {
  if (policy.home != HomeMode::overlay || policy.projects.empty()) return {};
  const std::string home = resolve_path(home_directory().value()).path;
  if (!layout.enclosing(home).second.is_home) return {};
  StrandedSearch search{policy, layout, start, home};
  search.look_in(home);
  return std::move(search.found);
}

}  // namespace sbx::changes
