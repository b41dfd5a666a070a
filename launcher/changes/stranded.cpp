#include "changes/stranded.hpp"

#include "changes/upper_file.hpp"
#include "host/local.hpp"
#include "util/files.hpp"
#include "util/format.hpp"
#include "util/times.hpp"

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
      if (!S_ISDIR(type) || is_name_of_tools(name) || is_spared(path)) continue;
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

std::vector<std::string> newly_shadowed_settings(const Policy& policy, const SandboxPlan& sandbox,
                                                 const std::vector<Lease>& leases) {
  if (policy.home != HomeMode::overlay || policy.follow.empty()) return {};
  const std::string home = resolve_path(home_directory().value()).path;
  const std::string& upper = sandbox.layout.enclosing(home).second.upper;
  const auto entries = upper.empty() ? std::nullopt : list_entries(upper);
  if (!entries || entries->empty()) return {};
  std::set<std::string> paths;
  for (const auto& [name, type] : *entries) {
    if (S_ISREG(type)) paths.insert(join_path(home, name));
  }
  for (const PathEntry& followed : sandbox.followed) paths.insert(followed.path);
  for (const FollowRule& rule : policy.follow) {
    if (rule.kind == Followed::git) paths.insert(resolve_path(rule.path).path);
  }
  std::vector<std::string> shadowed;
  for (const std::string& path : paths) {
    const auto copy = UpperFile::at(path, sandbox.layout, leases);
    const auto own = copy ? link_status_of(copy->on_disk()) : std::nullopt;
    const auto hosts = own && S_ISREG(own->st_mode) ? link_status_of(path) : std::nullopt;
    if (!hosts || !is_later(hosts->st_mtim, own->st_mtim) || sandbox.layout.whiteouts.contains(path) ||
        sandbox.layout.nodes.contains(path))
      continue;
    const std::string note = join_path(copy->lease().slot.shown(), name_for(path) + ".shadowed");
    const std::string version = text_of("{}.{}", hosts->st_mtim.tv_sec, hosts->st_mtim.tv_nsec);
    if (read_small_file(note) == version) continue;
    make_directories(copy->lease().slot.shown(), S_IRWXU);
    replace_file(note, version);
    shadowed.push_back(path);
  }
  return shadowed;
}

std::vector<std::string> stranded_directories(const Policy& policy, const Layout& layout, const timespec& start) {
  if (policy.home != HomeMode::overlay || policy.projects.empty()) return {};
  const std::string home = resolve_path(home_directory().value()).path;
  if (!layout.enclosing(home).second.is_home) return {};
  StrandedSearch search{policy, layout, start, home};
  search.look_in(home);
  return std::move(search.found);
}

}  // namespace sbx::changes
