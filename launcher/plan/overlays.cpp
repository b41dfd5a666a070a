#include "plan/overlays.hpp"

#include <fcntl.h>

#include <algorithm>

#include "util/error.hpp"

namespace sbx {
namespace {

using Kind = Mount::Kind;

constexpr off_t kLargestCopy = off_t{4} << 20;

// Others, such as FUSE and FAT, may refuse to be a lower layer.
bool can_be_lower_layer(std::string_view type) {
  constexpr std::string_view kTypes[] = {"ext2", "ext3",  "ext4", "xfs",  "btrfs", "bcachefs", "zfs",
                                         "f2fs", "tmpfs", "nfs",  "nfs4", "erofs", "squashfs", "overlay"};
  return std::find(std::begin(kTypes), std::end(kTypes), type) != std::end(kTypes);
}

class Splitter {
 public:
  Splitter(const Machine& machine, const PathRules& rules, SandboxPlan& sandbox)
      : machine_(machine), rules_(rules), layout_(sandbox.layout), state_directories_(sandbox.state_directories) {}

  void split_if_needed(const std::string& directory) {
    const auto next = table_.upper_bound(directory);
    if (next == table_.end() || !is_beneath(next->first, directory)) return;
    const auto entries = machine_.list_entries(directory);
    if (!entries) require(-1, "list", directory.c_str());
    Mount& overlay = layout_.mounts.at(directory);
    overlay.shows_host = false;
    for (const auto& [name, type] : *entries) add_entry(join_path(directory, name), overlay);
  }

 private:
  void add_entry(const std::string& path, const Mount& parent) {
    const auto status = machine_.link_status_of(path);
    if (!status || layout_.mounts.contains(path) || rules_.hidden.contains(path)) return;
    const std::string upper = parent.upper.empty() ? "" : join_path(parent.upper, base_name(path));
    const auto changed = upper.empty() ? std::nullopt : machine_.link_status_of(upper);
    const bool replaced =
        changed && (!S_ISDIR(changed->st_mode) || machine_.has_attribute(upper, "user.overlay.opaque"));
    mount_step::Node node = layout_.node_like(*status);
    if (S_ISLNK(node.mode)) {
      node.content = machine_.read_link(path);
    } else if (S_ISREG(node.mode) && status->st_size <= kLargestCopy && machine_.permits(path, R_OK)) {
      node.copy_of = path;
    } else if (S_ISDIR(node.mode) && !replaced && can_overlay(path)) {
      return add_overlay(path, *status, upper, parent);
    } else {
      if (!replaced && (S_ISDIR(node.mode) || S_ISREG(node.mode))) layout_.put(path, {Kind::host, true, node.mode});
      return;
    }
    layout_.nodes.insert_or_assign(path, std::move(node));
  }

  bool can_overlay(const std::string& directory) const {
    const auto mounted = table_.find(directory);
    return (mounted == table_.end() || can_be_lower_layer(mounted->second)) && machine_.permits(directory, R_OK | X_OK);
  }

  // Its changes go where they would without the split, so they outlast a mount that comes and goes.
  void add_overlay(const std::string& path, const struct stat& status, const std::string& upper, const Mount& parent) {
    Mount overlay{.kind = Kind::overlay,
                  .mode = status.st_mode,
                  .is_kept = parent.is_kept,
                  .skips_sync = parent.skips_sync,
                  .upper = upper,
                  .common_hide_rules = parent.common_hide_rules,
                  .is_home = parent.is_home};
    if (!upper.empty()) {
      overlay.work = text_of("{}/{}", parent.work, ++parts_);
      state_directories_.push_back({overlay.upper, status});
      state_directories_.push_back({overlay.work, status});
    }
    layout_.put(path, std::move(overlay));
    split_if_needed(path);
  }

  const Machine& machine_;
  const PathRules& rules_;
  Layout& layout_;
  std::vector<StateDirectory>& state_directories_;
  const MountTable table_ = machine_.mount_table();
  unsigned parts_ = 0;
};

bool holds_copies(const Machine& machine, const std::string& path) {
  const auto status = machine.link_status_of(path);
  if (!status) return errno != ENOENT && errno != ENOTDIR;
  if (!S_ISDIR(status->st_mode)) {
    return S_ISREG(status->st_mode) && (machine.has_attribute(path, "user.overlay.origin") || errno != ENODATA);
  }
  const auto entries = machine.list_entries(path);
  return !entries || std::any_of(entries->begin(), entries->end(), [&](const DirectoryEntry& entry) {
    return holds_copies(machine, join_path(path, entry.name));
  });
}

}  // namespace

ResolvedPath home_to_replace(Resolver& resolver) {
  const auto home = resolver.machine().home_directory();
  if (!home) fail("home: HOME is not set to an absolute path");
  ResolvedPath directory = resolver.resolve(*home);
  if (!directory.is_directory() || directory.path == "/")
    fail("home: {} is not a directory that can be replaced", *home);
  return directory;
}

std::vector<OverlayTarget> overlay_targets(const Policy& policy, Resolver& resolver) {
  std::vector<OverlayTarget> targets;
  if (policy.home == HomeMode::overlay) targets.push_back({home_to_replace(resolver), Retention::keep, true, {"home"}});
  for (const OverlayRule& rule : policy.overlays) {
    const ResolvedPath directory = resolver.resolve(rule.path);
    if (!require_directory(rule, directory)) continue;
    if (directory.path == "/" || directory.per_process)
      fail("{}: {} cannot be overlaid", rule.origin.label, directory.path);
    std::erase_if(targets, [&](const OverlayTarget& earlier) { return earlier.path == directory.path; });
    targets.push_back({directory, rule.retention, false, rule.origin});
  }
  return targets;
}

bool can_be_overlaid(const Machine& machine, const std::string& directory) {
  const MountTable table = machine.mount_table();
  const auto mounted = find_enclosing(table, directory);
  return mounted == table.end() || can_be_lower_layer(mounted->second);
}

void add_side_overlays(const Target& target, Resolver& resolver, PathRules& rules, SandboxPlan& sandbox) {
  if (rules.side_overlays.empty()) return;
  const std::string home = home_to_replace(resolver).path;
  const auto kept = target.kept_overlays.find(home);
  unsigned count = 0;
  for (const auto& [path, directory] : rules.side_overlays) {
    if (sandbox.layout.enclosing(path).second.kind == Kind::overlay) continue;
    Mount overlay = sandbox.layout.mounts.at(home);
    overlay.mode = directory.exists() ? directory.mode : S_IFDIR | S_IRWXU;
    overlay.shows_host = directory.exists();
    if (kept != target.kept_overlays.end()) {
      overlay.upper = kept->second.outside + path;
      overlay.work = text_of("{}/side-{}", kept->second.work, ++count);
      const auto original = resolver.machine().status_of(directory.exists() ? path : home);
      if (!original) require(-1, "examine", path.c_str());
      for (const std::string& own : {overlay.upper, overlay.work})
        sandbox.state_directories.push_back({own, *original});
    }
    sandbox.layout.put(path, std::move(overlay));
    rules.views.push_back({{path}, kAllPermissions, Grantor::view, false, true, {"follow"}});
  }
}

void split_overlays_at_mounts(const Machine& machine, const PathRules& rules, SandboxPlan& sandbox) {
  std::vector<std::string> overlays;
  for (const auto& [path, mount] : sandbox.layout.mounts) {
    if (mount.kind == Kind::overlay) overlays.push_back(path);
  }
  if (overlays.empty()) return;
  Splitter splitter(machine, rules, sandbox);
  for (const std::string& path : overlays) splitter.split_if_needed(path);
}

std::optional<mode_t> left_in_overlay(Resolver& resolver, const HiddenPath& hidden, const std::string& root,
                                      const Mount& overlay) {
  if (overlay.upper.empty() || hidden.has_stand_in) return std::nullopt;
  const Machine& machine = resolver.machine();
  if (!resolver.may_have(overlay.upper, relative_to(hidden.path, root))) return std::nullopt;
  const std::string path = join_path(overlay.upper, relative_to(hidden.path, root));
  if (!machine.link_status_of(path) && errno != EACCES) return std::nullopt;
  const ResolvedPath left = Resolver(machine).resolve(path);
  if (!left.links.empty() || S_ISCHR(left.mode)) return std::nullopt;
  const bool always_hidden = !hidden.rule || overlay.common_hide_rules.contains(*hidden.rule);
  return always_hidden && !holds_copies(machine, path) ? std::nullopt : std::optional(left.mode);
}

std::string look_through_views(const Machine& machine, const Target& target,
                               const std::optional<std::string>& persistent_home, const PathRules& rules,
                               const std::string& path) {
  Resolver resolver(machine);
  const std::string home = persistent_home ? home_to_replace(resolver).path : "";
  const auto on_disk = [&](const std::string& name) {
    for (auto overlay = target.kept_overlays.rbegin(); overlay != target.kept_overlays.rend(); ++overlay) {
      if (!is_beneath(name, overlay->first)) continue;
      const std::string changed = join_path(overlay->second.upper, relative_to(name, overlay->first));
      const auto status = machine.link_status_of(changed);
      return !status ? name : S_ISCHR(status->st_mode) ? std::string() : changed;  // a whiteout names nothing
    }
    if (!persistent_home || !is_beneath(name, home)) return name;
    const std::string own = join_path(*persistent_home, relative_to(name, home));
    const auto leads_to = [&](const auto& by_path) {
      return std::any_of(by_path.begin(), by_path.end(),
                         [&](const auto& entry) { return is_within(entry.first, name); });
    };
    const bool is_hosts = !permissions_at(rules.granted, name).empty() ||
                          ((leads_to(rules.granted) || leads_to(target.kept_overlays)) && !machine.link_status_of(own));
    return is_hosts ? name : own;
  };
  const ResolvedPath found = Resolver(machine, on_disk).resolve(path);
  return found.is_missing() ? std::string() : on_disk(found.path);
}

}  // namespace sbx
