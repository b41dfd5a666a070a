#include "container/translation.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include "plan/hiding.hpp"
#include "plan/project.hpp"
#include "policy/words.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::container {
namespace {

constexpr const char* kLauncherInside = "/.sbx-launch";

[[noreturn]] void refuse(std::string_view rule) {
  throw Error(text_of("a container cannot enforce {}; remove that rule, or use a host with the native layers", rule),
              Error::Cause::unenforceable);
}

// Both engines read --mount as one line of CSV.
std::string field(std::string_view key, const std::string& path) {
  if (printable(path) != path) refuse(text_of("a rule for {}, whose name an engine would misread", path));
  const std::string plain = text_of("{}={}", key, path);
  return path.find_first_of(",\"") == std::string::npos ? plain : '"' + replace_all(plain, "\"", "\"\"") + '"';
}

class Translator {
 public:
  Translator(const Policy& policy, const std::string& engine)
      : policy_(policy), is_podman_(base_name(engine).starts_with("podman")) {}

  Translation run() && {
    if (policy_.image.empty() || policy_.image.starts_with('-'))
      fail("the container backend needs an image; name one with --image");
    if (policy_.home == HomeMode::overlay) refuse("an overlay home");
    if (!policy_.overlays.empty()) refuse("overlays");
    if (policy_.network.needs_relay()) refuse("an allowlist or a published port");
    if (!policy_.keep_fds.empty()) refuse("keep_fds");
    add_process();
    add_mounts();
    add_variables();
    add_promises();
    return std::move(out_);
  }

 private:
  void engine(std::string option) { out_.engine_options.push_back(std::move(option)); }
  void launcher(std::string option) { out_.launcher_options.push_back(std::move(option)); }

  void add_process() {
    for (const char* option : {"--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"}) engine(option);
    engine(text_of("--entrypoint={}", kLauncherInside));
    const bool online = policy_.network.mode == NetworkMode::host &&
                        policy_.promises.value_or(kAllPromises).has_any({Promise::inet, Promise::dns});
    engine(online ? "--network=host" : "--network=none");
    Account account = policy_.uid ? find_user(*policy_.uid) : Account{geteuid(), getegid()};
    if (policy_.gid) account.gid = find_group(*policy_.gid);
    if ((policy_.uid || policy_.gid) && geteuid() != 0) fail("cannot change the ids: only root can");
    engine(text_of("--user={}:{}", account.uid, account.gid));
    if (is_podman_ && geteuid() != 0) engine("--userns=keep-id");
    for (const std::string& name : capability_names(policy_.capabilities)) {
      if (geteuid() != 0) refuse("capabilities for a user who is not root");
      engine("--cap-add=" + name);
      launcher("--cap=" + name);
    }
    // Podman asks for more than it may have, and then fails.
    for (const auto& [name, resource] : {std::pair{"nofile", RLIMIT_NOFILE}, {"nproc", RLIMIT_NPROC}}) {
      rlimit limit{};
      if (is_podman_ && getrlimit(resource, &limit) == 0)
        engine(text_of("--ulimit={}={}:{}", name, static_cast<int64_t>(limit.rlim_cur),
                       static_cast<int64_t>(limit.rlim_max)));
    }
    // The launcher is pid 1 there, so it has to stay and reap. A timeout makes it do that.
    Limits limits = policy_.limits;
    limits.try_emplace(Limit::timeout, uint64_t{1'000'000'000'000});
    for (const auto& [limit, value] : limits) {
      limit == Limit::processes
          ? engine(text_of("--pids-limit={}", value + 2))
          : launcher(text_of("--limit={}={}", kLimitNames[static_cast<size_t>(limit)], limit_text(limit, value)));
    }
  }

  void bind(const std::string& source, const std::string& target, bool writable) {
    mounts_[target] =
        text_of("type=bind,{},{}{}", field("source", source), field("target", target), writable ? "" : ",readonly");
    if (source != "/dev/null") out_.sources.push_back(source);
  }

  void scratch(const std::string& target, std::string_view more) {
    mounts_.try_emplace(target, text_of("type=tmpfs,{},{}", field("target", target), more));
  }

  // A mount point cannot be renamed.
  void pin_the_way_to(std::string_view path, const PathRules& rules) {
    while (writable_ancestor(rules.granted, path = parent_of(path)) != nullptr) {
      const auto around = find_enclosing(rules.granted, path);
      if (!mounts_.contains(path) && around->second.modifies()) bind(std::string(path), std::string(path), true);
    }
  }

  void add_grant(const PathGrant& grant, const PathRules& rules) {
    const Permissions all = permissions_at(rules.granted, grant.path);
    const Permissions needed = !grant.modifies() ? kRead : grant.is_directory() ? kReadWriteCreate : kReadWrite;
    if (grant.path == "/" || !all.has(needed))
      refuse(text_of("{} on {}", permission_letters(grant.permissions), grant.path));
    if (is_within(grant.path, "/proc") || is_within(grant.path, "/sys")) return;  // it has its own
    bind(grant.path, grant.path, grant.modifies());
    if (!grant.modifies()) pin_the_way_to(grant.path, rules);
  }

  void add_mounts() {
    Policy own = policy_;
    own.system = false;  // that is the image
    const std::string here = policy_.cwd ? policy_.cwd->path : working_directory();
    if (!policy_.has_path_rules() && !policy_.private_root && here != "/")
      own.add_rule({{here}, policy_.readonly_root ? kReadExecute : kAllPermissions});
    Resolver resolver;
    Plan notes;
    PathRules rules = resolve_path_rules(own, {}, resolver);
    resolve_hidden_paths(own, {}, resolver, rules, notes);
    add_project_guards(own, resolver, rules);
    settle_shortfalls(notes);

    bind(read_link("/proc/self/exe"), kLauncherInside, false);
    for (const auto& [path, grant] : rules.granted) add_grant(grant, rules);
    for (const auto& [path, hidden] : rules.hidden) {
      if (!hidden.exists() || permissions_at(rules.granted, path).empty()) continue;
      hidden.is_directory() ? scratch(path, "tmpfs-mode=555,readonly") : bind("/dev/null", path, false);
      pin_the_way_to(path, rules);
    }
    for (const char* path : {"/tmp", "/var/tmp"}) scratch(path, "tmpfs-mode=1777");
    if (const auto home = home_directory(); home && *home != "/" && policy_.home == HomeMode::empty)
      mounts_[*home] = "type=tmpfs," + field("target", *home) + ",tmpfs-mode=1777";
    for (const auto& [target, mount] : mounts_) engine("--mount=" + mount);
    engine("--workdir=" +
           (permissions_at(rules.granted, resolver.resolve(here).path).empty() ? "/" : resolver.resolve(here).path));
    out_.directories_to_create = rules.to_create;
  }

  // By name where the engine can copy the value, which keeps it off the command line.
  void add_variables() {
    Environment environment = Environment::of_this_process();
    environment.unset_if([](std::string_view name) {
      return name == "PATH" || name == "TMPDIR" || name.starts_with("SBX_") || name.starts_with("LD_");
    });
    policy_.env.apply_to(environment);
    for (const std::string& entry : environment.entries()) {
      const std::string name(Environment::name_of(entry));
      if (is_plain_word(name)) out_.variables.push_back("--env=" + (policy_.env.set.contains(name) ? entry : name));
    }
    if (is_podman_) engine("--http-proxy=false");
  }

  void add_promises() {
    launcher("--backend=native");
    if (policy_.promises == policy_.named_promises) {
      launcher("-p");
      launcher(join(promise_names(*policy_.promises), " "));
    } else if (policy_.promises) {
      launcher("--deny=" + join(promise_names(kAllPromises - *policy_.promises), " "));
    }
    launcher(text_of("--penalty={}", kPenalties.name(policy_.penalty)));
    for (const auto name : syscall_names(policy_.allowed_calls)) launcher(text_of("--allow-syscall={}", name));
    for (const auto name : syscall_names(policy_.denied_calls)) launcher(text_of("--deny-syscall={}", name));
    for (const auto& [flag, ports] :
         {std::pair{"connect", &policy_.network.connect_ports}, {"bind", &policy_.network.bind_ports}}) {
      if (*ports && (*ports)->empty()) refuse("an empty list of ports");
      for (const uint16_t port : ports->value_or(Ports())) launcher(text_of("--{}-port={}", flag, port));
    }
  }

  const Policy& policy_;
  const bool is_podman_;
  std::map<std::string, std::string, PathOrder> mounts_;
  Translation out_;
};

}  // namespace

Translation translate(const Policy& policy, const std::string& engine) { return Translator(policy, engine).run(); }

}  // namespace sbx::container
