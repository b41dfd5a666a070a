#include "container/mounts.hpp"

#include "host/local.hpp"
#include "host/mount_table.hpp"
#include "plan/overlays.hpp"
#include "policy/words.hpp"
#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx::container {
namespace {

bool is_the_kernels(std::string_view path) { return is_within(path, "/proc") || is_within(path, "/sys"); }

class Mounter {
 public:
  explicit Mounter(Policy policy) : policy_(std::move(policy)) {
    shows_host_ = !policy_.has_path_rules() && !policy_.private_root;
    policy_.system = false;  // that is the image
  }

  Files run() && {
    Findings findings;
    rules_ = resolve_all_rules(policy_, {}, {}, resolver_, findings);
    std::vector<std::string> warnings = findings.settle(policy_.best_effort);

    for (const auto& [path, grant] : rules_.granted) bind(grant);
    add_private_directories();
    add_working_directory();
    for (const auto& [path, hidden] : rules_.hidden) cover(hidden);
    for (const auto& [path, mount] : Mounts(mounts_)) {
      if (!mount.writable) pin_the_way_to(path);
    }
    for (const auto& [path, type] : read_mount_table()) keep_read_only(path);
    for (const Symlink& link : links_) mirror(link);
    for (const char* path : {"/tmp", "/var/tmp"}) mounts_.try_emplace(path, Mount{"", true});
    return {std::move(mounts_), std::move(directory_), std::move(rules_.to_create), std::move(rules_.git_redirections),
            std::move(warnings)};
  }

 private:
  using Mounts = decltype(Files::mounts);

  // The bind mount that shows the host's file at this path, if any does.
  const Mounts::value_type* bind_around(std::string_view path) const {
    const auto around = find_enclosing(mounts_, path);
    return around != mounts_.end() && around->second.source == around->first ? &*around : nullptr;
  }

  bool is_mounted(std::string_view path) const { return find_enclosing(mounts_, path) != mounts_.end(); }

  void bind(const PathGrant& grant) {
    const Permissions needed = !grant.modifies() ? kRead : grant.is_directory() ? kReadWriteCreate : kReadWrite;
    if (grant.path == "/" || !permissions_at(rules_.granted, grant.path).has(needed))
      refuse(text_of("{} on {}", permission_letters(grant.permissions), grant.path));
    if (is_the_kernels(grant.path)) return;  // it has its own
    mounts_[grant.path] = {grant.path, grant.modifies()};
    links_.insert(links_.end(), grant.links.begin(), grant.links.end());
  }

  void replace(const ResolvedPath& directory) {
    const auto grant = rules_.granted.find(directory.path);
    const bool stays_real = grant != rules_.granted.end() && grant->second.always_real;
    if (!directory.is_directory() || directory.path == "/" || stays_real) return;
    mounts_[directory.path] = {"", true};
    links_.insert(links_.end(), directory.links.begin(), directory.links.end());
  }

  void add_private_directories() {
    if (policy_.home == HomeMode::empty) replace(home_to_replace(resolver_));
    if (!policy_.private_tmp) return;
    for (const std::string& path : temporary_directories()) replace(resolver_.resolve(path));
  }

  // Without path rules, it stands for the host's files.
  void add_working_directory() {
    const ResolvedPath here = resolver_.resolve(policy_.cwd ? policy_.cwd->path : working_directory());
    if (policy_.cwd && !require_directory(*policy_.cwd, here)) return;
    const bool is_hidden = find_enclosing(rules_.hidden, here.path) != rules_.hidden.end();
    if (shows_host_ && !is_hidden && !is_mounted(here.path) && here.path != "/" && !is_the_kernels(here.path))
      mounts_[here.path] = {here.path, !policy_.readonly_root};
    if (mounts_.contains(here.path) || (bind_around(here.path) != nullptr && !is_hidden)) {
      directory_ = here.path;
    } else if (policy_.cwd && here.path != "/") {
      refuse(text_of("cwd, as {} is not granted", here.path));
    }
  }

  // The image has a system of its own, in which the same name is hidden too. It has no home directory.
  void cover(const HiddenPath& hidden) {
    if (!hidden.exists()) return;
    if (is_the_kernels(hidden.path)) refuse(text_of("hide for {}", hidden.path));
    const auto home = home_directory();
    const bool in_image = !is_mounted(hidden.path) && !(home && is_within(hidden.path, resolver_.resolve(*home).path));
    if (in_image || bind_around(hidden.path) != nullptr)
      mounts_[hidden.path] = {hidden.is_directory() ? "" : "/dev/null", false};
  }

  // A mount point cannot be renamed.
  void pin_the_way_to(std::string_view path) {
    const auto* const around = bind_around(parent_of(path));
    if (around == nullptr || !around->second.writable) return;
    while ((path = parent_of(path)) != around->first) mounts_[std::string(path)] = {std::string(path), true};
  }

  // An engine makes only the top of a bind mount read-only.
  void keep_read_only(const std::string& mount_point) {
    const auto* const around = bind_around(mount_point);
    if (around != nullptr && !around->second.writable && status_of(mount_point))
      mounts_.try_emplace(mount_point, Mount{mount_point, false});
  }

  // An engine cannot make a symlink, so all that is mounted behind one is mounted in its place as well.
  void mirror(const Symlink& link) {
    if (is_mounted(link.path)) return;
    const std::string target = resolver_.resolve(link.path).path;
    for (const auto& [path, mount] : Mounts(mounts_)) {
      if (is_within(path, target)) mounts_.try_emplace(join_path(link.path, relative_to(path, target)), mount);
    }
  }

  Policy policy_;
  bool shows_host_;
  Resolver resolver_{this_machine()};
  PathRules rules_;
  Mounts mounts_;
  std::vector<Symlink> links_;
  std::string directory_ = "/";
};

}  // namespace

Files files_for(const Policy& policy) { return Mounter(policy).run(); }

void refuse(std::string_view rule) {
  throw Error(text_of("a container cannot enforce {}; remove that rule, or use a host with the native layers", rule),
              Error::Cause::unenforceable);
}

}  // namespace sbx::container
