#include "plan/private_views.hpp"

#include <fcntl.h>

#include "plan/overlays.hpp"
#include "util/error.hpp"

namespace sbx {
namespace {

using Kind = Mount::Kind;

constexpr mode_t kSharedDirectory = S_IFDIR | 01777;

class PrivateViews {
 public:
  PrivateViews(Resolver& resolver, PathRules& rules, Layout& layout)
      : resolver_(resolver), rules_(rules), layout_(layout) {}

  void add_root() {
    layout_.put("/", {Kind::scratch, true, S_IFDIR | 0755});
    grant("/", kRead, "private_root", Grantor::listing);
  }

  void add_tmp() {
    for (const std::string& path : resolver_.machine().temporary_directories()) {
      const ResolvedPath directory = resolver_.resolve(path);
      if (!directory.is_directory() || directory.path == "/" || stays_real(directory.path)) continue;
      if (const auto found = rules_.granted.find(directory.path);
          found != rules_.granted.end() && found->second.is_project) {
        fail("the project {} is shared with other programs and their sockets; start in a directory of its own",
             directory.path);
      }
      replace(directory, {Kind::scratch, false, kSharedDirectory}, "private_tmp");
    }
  }

  void add_dev(const Target& target) {
    layout_.put("/dev", {Kind::scratch, true, S_IFDIR | 0755});
    grant("/dev", kRead, "private_dev", Grantor::listing);
    for (const char* name : {"null", "zero", "full", "random", "urandom", "tty"}) {
      const std::string path = join_path("/dev", name);
      if (resolver_.machine().permits(path, F_OK)) layout_.put(path, {Kind::host, true, S_IFCHR});
    }
    layout_.put("/dev/pts", {Kind::terminals, false, S_IFDIR});
    layout_.ensure_link("/dev/ptmx", "pts/ptmx");
    for (const char* path : {"/dev/tty", "/dev/pts"}) grant(path, kReadWrite, "private_dev");
    if (!stays_real("/dev/shm")) replace({"/dev/shm"}, {Kind::scratch, false, kSharedDirectory}, "private_dev");
    add_stream_links();
    add_console(target);
  }

  void add_stream_links() {
    layout_.ensure_link("/dev/fd", "/proc/self/fd");
    int stream = 0;
    for (const char* path : {"/dev/stdin", "/dev/stdout", "/dev/stderr"}) {
      layout_.ensure_link(path, text_of("/proc/self/fd/{}", stream++));
    }
  }

  void add_proc(bool read_only) {
    layout_.put("/proc", {Kind::processes, read_only, S_IFDIR});
    grant("/proc", kRead, "pid_namespace");
  }

  // The loader finds $ORIGIN through /proc/self/exe. No rule comes with it, so Landlock keeps its files closed.
  void add_hosts_proc() {
    if (resolver_.resolve("/proc").is_directory()) layout_.put("/proc", {Kind::host, true, S_IFDIR});
  }

  void add_empty_home(const std::optional<std::string>& persistent) {
    const ResolvedPath home = home_to_replace(resolver_);
    refuse_if_real(home.path);
    replace(home, {persistent ? Kind::persistent : Kind::scratch, false, S_IFDIR | 0700, persistent.value_or("")},
            "home");
  }

  void add_overlay(const OverlayTarget& directory, const Target& target) {
    refuse_if_real(directory.path);
    Mount overlay{.kind = Kind::overlay,
                  .mode = directory.mode,
                  .is_kept = directory.retention == Retention::keep,
                  .skips_sync = directory.is_home || target.purpose == Purpose::rehearsal,
                  .is_home = directory.is_home};
    if (const auto kept = target.kept_overlays.find(directory.path); kept != target.kept_overlays.end()) {
      overlay.upper = kept->second.upper;
      overlay.work = kept->second.work;
      overlay.common_hide_rules = kept->second.common_hide_rules;
    }
    replace(directory, std::move(overlay), directory.origin.label);
  }

 private:
  void grant(const std::string& path, Permissions permissions, const std::string& key,
             Grantor grantor = Grantor::view) {
    rules_.views.push_back({{path}, permissions, grantor, false, true, {key}});
  }

  void replace(const ResolvedPath& directory, Mount mount, const std::string& key) {
    layout_.ensure_links(directory.links);
    layout_.put(directory.path, std::move(mount));
    grant(directory.path, kAllPermissions, key);
  }

  bool stays_real(const std::string& path) const {
    const auto found = rules_.granted.find(path);
    return found != rules_.granted.end() && found->second.always_real;
  }

  void refuse_if_real(const std::string& path) const {
    if (stays_real(path)) fail("{} cannot be both really writable and replaced by a view", path);
  }

  // The host's name for the terminal means nothing in the new /dev/pts. ttyname() finds it here.
  void add_console(const Target& target) {
    for (int stream = 0; stream <= 2; ++stream) {
      if (auto name = resolver_.machine().terminal_name(target.source_of(stream)))
        return layout_.put("/dev/console", {Kind::host, true, S_IFCHR, std::move(*name)});
    }
  }

  Resolver& resolver_;
  PathRules& rules_;
  Layout& layout_;
};

}  // namespace

void add_private_views(const Policy& policy, const Target& target, bool own_pids, bool has_landlock, Resolver& resolver,
                       PathRules& rules, Layout& layout) {
  PrivateViews views(resolver, rules, layout);
  const Permissions at_root = permissions_at(rules.granted, "/");
  const bool read_only = (policy.readonly_root || policy.private_root) && !at_root.has_any(kModifying);
  layout.mounts.at("/").read_only = read_only;
  if (policy.private_root && at_root.empty()) views.add_root();
  if (policy.private_tmp) views.add_tmp();
  if (policy.private_dev) views.add_dev(target);
  if (own_pids) views.add_proc(read_only);
  if (!policy.pid_namespace && has_landlock && policy.has_path_rules() && layout.mounts.at("/").is_own())
    views.add_hosts_proc();
  if (policy.private_root) views.add_stream_links();
  if (policy.home == HomeMode::empty) views.add_empty_home(policy.persistent_home);
  for (const OverlayTarget& directory : overlay_targets(policy, resolver)) views.add_overlay(directory, target);
}

}  // namespace sbx
