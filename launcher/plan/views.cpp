#include "plan/views.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "plan/layout.hpp"
#include "util/files.hpp"

namespace sbx {
namespace {

// Through these, look-ups would reach the host's resolver, and so the network.
constexpr const char* kResolverSocketDirectories[] = {"/run/nscd", "/var/run/nscd", "/run/systemd/resolve"};

class ViewPlanner {
 public:
  ViewPlanner(const Policy& policy, const PathRules& rules, Resolver& resolver, Plan& plan)
      : policy_(policy),
        rules_(rules),
        resolver_(resolver),
        plan_(plan),
        layout_({Mount::Kind::host, policy.readonly_root && !root_is_writable(), S_IFDIR}) {}

  void run() {
    if (policy_.private_tmp) add_private_tmp();
    if (policy_.network == NetworkMode::none) cover_resolver_sockets();
    if (!layout_.changes_anything()) return;

    keep_promised_directories_writable();
    for (const auto& [path, grant] : rules_.granted) carry_in(grant);
    for (const LoaderGrant& file : plan_.program_grants) carry_in_for_loader(file.path);

    // The old working directory may now be covered, and would still reach what is underneath.
    if (!plan_.directory) plan_.directory = working_directory();
    layout_.ensure_directory(*plan_.directory);
    plan_.mounts = layout_.steps();
  }

 private:
  bool root_is_writable() const { return permissions_at(rules_.granted, "/").has_any(kModifying); }

  std::vector<ResolvedPath> temporary_directories(std::initializer_list<const char*> fixed) {
    std::vector<ResolvedPath> directories;
    for (const char* path : fixed) directories.push_back(resolver_.resolve(path));
    if (const auto own = temporary_directory()) directories.push_back(resolver_.resolve(*own));
    std::erase_if(directories, [](const ResolvedPath& found) { return !found.is_directory() || found.path == "/"; });
    return directories;
  }

  bool stays_writable(const std::string& path) {
    return std::any_of(policy_.writable.begin(), policy_.writable.end(),
                       [&](const PathEntry& entry) { return resolver_.resolve(entry.path).path == path; });
  }

  void add_private_tmp() {
    for (const ResolvedPath& directory : temporary_directories({"/tmp", "/var/tmp"})) {
      if (stays_writable(directory.path)) continue;
      layout_.ensure_links(directory.links);
      layout_.put(directory.path, {Mount::Kind::scratch, false, S_IFDIR | 01777});
      plan_.grants.push_back({directory, kAllPermissions, Grantor::view, false, false, {"private_tmp"}});
    }
  }

  void cover_resolver_sockets() {
    for (const char* path : kResolverSocketDirectories) {
      if (const ResolvedPath directory = resolver_.resolve(path); directory.is_directory()) {
        layout_.put(directory.path, {Mount::Kind::scratch, true, S_IFDIR | 0755});
      }
    }
  }

  void keep_promised_directories_writable() {
    const Promises promises = plan_.confinement.file_promises;
    auto directories = promises.has(Promise::tmppath) ? temporary_directories({"/tmp"}) : std::vector<ResolvedPath>();
    if (promises.has(Promise::ipc)) directories.push_back(resolver_.resolve("/dev/shm"));
    for (const ResolvedPath& directory : directories) {
      if (!directory.exists()) continue;
      const Mount& around = layout_.enclosing(directory.path).second;
      if (around.kind == Mount::Kind::host && around.read_only) layout_.put(directory.path, {.mode = directory.mode});
    }
  }

  void carry_in(const PathGrant& grant) {
    layout_.ensure_links(grant.links);
    if (grant.per_process) return;
    const auto& [root, around] = layout_.enclosing(grant.path);
    if (around.is_own() && root == grant.path) return;  // the view is what was granted
    // Devices, sockets and FIFOs can be written on a read-only mount too.
    const bool needs_writable_mount = grant.modifies() && (grant.is_directory() || S_ISREG(grant.mode));
    if (around.is_own() ? grant.written || !around.read_only : around.read_only && needs_writable_mount) {
      layout_.put(grant.path, {Mount::Kind::host, !needs_writable_mount, grant.mode});
    }
  }

  void carry_in_for_loader(const std::string& path) {
    const ResolvedPath file = resolver_.resolve(path);
    if (!file.exists() || file.per_process) return;
    layout_.ensure_links(file.links);
    if (layout_.enclosing(file.path).second.is_own()) layout_.put(file.path, {Mount::Kind::host, true, file.mode});
  }

  const Policy& policy_;
  const PathRules& rules_;
  Resolver& resolver_;
  Plan& plan_;
  Layout layout_;
};

}  // namespace

std::vector<std::string> rules_that_need_mounts(const Policy& policy) {
  std::vector<std::string> keys;
  if (policy.readonly_root) keys.emplace_back("readonly_root");
  if (policy.private_tmp) keys.emplace_back("private_tmp");
  return keys;
}

void plan_views(const Policy& policy, const PathRules& rules, Resolver& resolver, Plan& plan) {
  ViewPlanner(policy, rules, resolver, plan).run();
}

}  // namespace sbx
