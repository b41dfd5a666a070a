#include "query/sight.hpp"

namespace sbx::query {
namespace {

template <typename ByPath>
bool holds_any(const ByPath& by_path, std::string_view directory) {
  const auto next = by_path.upper_bound(directory);
  return next != by_path.end() && is_beneath(next->first, directory);
}

// A path of the host that is of the same kind as this one inside, or none.
std::string likeness_of(const Layout& layout, const Machine& machine, const std::string& path) {
  const auto& [root, around] = layout.enclosing(path);
  const bool has_source = around.kind == Mount::Kind::host || around.kind == Mount::Kind::persistent;
  if (has_source && !around.source.empty()) {
    std::string source = join_path(around.source, root == path ? "" : relative_to(path, root));
    if (machine.link_status_of(source)) return source;
  }
  if (shows_hosts_file(layout, path)) return path;
  const auto node = layout.nodes.find(path);
  const mode_t mode = root == path ? around.mode : node != layout.nodes.end() ? node->second.mode : 0;
  if (mode != 0) return S_ISDIR(mode) ? "/" : path;
  return holds_any(layout.mounts, path) || holds_any(layout.nodes, path) ? "/" : "";
}

}  // namespace

ResolvedPath resolve_inside(const Layout& layout, const Machine& machine, std::string_view path) {
  return Resolver(machine, [&](const std::string& inside) { return likeness_of(layout, machine, inside); })
      .resolve(path);
}

bool shows_hosts_file(const Layout& layout, std::string_view path) {
  const auto& [root, around] = layout.enclosing(path);
  if (around.kind != Mount::Kind::overlay) return !around.is_own();
  const auto whiteout = find_enclosing(layout.whiteouts, path);
  return around.shows_host && (whiteout == layout.whiteouts.end() || !is_beneath(*whiteout, root));
}

bool is_read_only_inside(const Layout& layout, std::string_view path) {
  const Mount& around = layout.enclosing(path).second;
  return around.read_only && around.kind != Mount::Kind::link;
}

}  // namespace sbx::query
