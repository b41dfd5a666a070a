#include "plan/private_views.hpp"

#include <unistd.h>

#include "plan/overlays.hpp"
#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx {
namespace {

using Kind = Mount::Kind;

constexpr mode_t kSharedDirectory = S_IFDIR | 01777;

class PrivateViews {
 public:
  PrivateViews(const PathRules& rules, Resolver& resolver, Plan& plan)
      : rules_(rules), resolver_(resolver), plan_(plan), layout_(plan.layout) {}

  void add_root() {
    layout_.put("/", {Kind::scratch, true, S_IFDIR | 0755});
    grant("/", kRead, "private_root", Grantor::listing);
  }

  void add_tmp() {
    for (const std::string& path : temporary_directories()) {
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
      if (access(path.c_str(), F_OK) == 0) layout_.put(path, {Kind::host, true, S_IFCHR});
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

  void add_empty_home(const std::optional<std::string>& lasting) {
    const ResolvedPath home = home_to_replace(resolver_);
    refuse_if_real(home.path);
    replace(home, {lasting ? Kind::persistent : Kind::scratch, false, S_IFDIR | 0700, lasting.value_or("")}, "home");
  }

  void add_overlay(const OverlayTarget& directory, const Target& target) {
    refuse_if_real(directory.path);
    Mount overlay{.kind = Kind::overlay, .mode = directory.mode, .is_home = directory.is_home};
    if (directory.retention == Retention::keep) {
      const auto kept = target.kept_overlays.find(directory.path);
      // A plan that only describes has leased nothing, and must not pass for one that throws its changes away.
      overlay.upper = kept != target.kept_overlays.end() ? kept->second.upper : "/nonexistent/upper";
      overlay.work = kept != target.kept_overlays.end() ? kept->second.work : "/nonexistent/work";
      if (kept != target.kept_overlays.end()) overlay.common_hide_rules = kept->second.common_hide_rules;
    }
    replace(directory, std::move(overlay), directory.origin.label);
  }

 private:
  void grant(const std::string& path, Permissions permissions, const std::string& key,
             Grantor grantor = Grantor::view) {
    plan_.grants.push_back({{path}, permissions, grantor, false, true, {key}});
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
    char name[64];
    for (const int stream : target.streams) {
      if (ttyname_r(stream, name, sizeof name) != 0) continue;
      return layout_.put("/dev/console", {Kind::host, true, S_IFCHR, name});
    }
  }

  const PathRules& rules_;
  Resolver& resolver_;
  Plan& plan_;
  Layout& layout_;
};

}  // namespace

void add_private_views(const Policy& policy, const Target& target, const PathRules& rules, Resolver& resolver,
                       Plan& plan) {
  PrivateViews views(rules, resolver, plan);
  const Permissions at_root = permissions_at(rules.granted, "/");
  const bool read_only = (policy.readonly_root || policy.private_root) && !at_root.has_any(kModifying);
  plan.layout.mounts.at("/").read_only = read_only;
  if (policy.private_root && at_root.empty()) views.add_root();
  if (policy.private_tmp) views.add_tmp();
  if (policy.private_dev) views.add_dev(target);
  if (plan.confinement.own_pids) views.add_proc(read_only);
  if (policy.private_root) views.add_stream_links();
  if (policy.home == HomeMode::empty) views.add_empty_home(policy.persistent_home);
  for (const OverlayTarget& directory : overlay_targets(policy, resolver)) views.add_overlay(directory, target);
}

}  // namespace sbx
