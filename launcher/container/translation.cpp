#include "container/translation.hpp"

#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "confine/environment.hpp"
#include "container/mounts.hpp"
#include "host/accounts.hpp"
#include "host/local.hpp"
#include "policy/ways.hpp"
#include "policy/words.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::container {
namespace {

constexpr const char* kLauncherInside = "/.sbx-launch";

[[noreturn]] void refuse_name(const std::string& path) {
  refuse(text_of("a rule for {}, whose name an engine would misread", path));
}

// Both engines read --mount as one line of CSV.
std::string field(std::string_view key, const std::string& path) {
  if (printable(path) != path) refuse_name(path);
  const std::string plain = text_of("{}={}", key, path);
  return path.find_first_of(",\"") == std::string::npos ? plain : '"' + replace_all(plain, "\"", "\"\"") + '"';
}

class Translator {
 public:
  Translator(const Policy& policy, const Engine& engine)
      : policy_(policy), is_podman_(engine.is_podman), is_rootless_docker_(engine.is_rootless_docker) {}

  Translation run() && {
    if (policy_.image.empty() || policy_.image.starts_with('-'))
      fail("the container backend needs an image; name one with --image");
    // The image's loader, and libraries that the variables name, would run in it before the promises.
    if (getauxval(AT_BASE) != 0)
      throw Error("the container backend needs a static sbx-launch; build it with libcap.a and a static C library",
                  Error::Cause::unenforceable);
    // A service manager takes messages only from the service's own processes, and the engine's are not among them.
    require_offered(policy_, Way::container, variable(std::string(kNotifyVariable)) ? Need::notify_socket : Needs());
    add_process();
    add_account();
    add_limits();
    add_mounts();
    add_variables();
    add_promises();
    return std::move(out_);
  }

 private:
  void engine(std::string option) { out_.engine_options.push_back(std::move(option)); }
  void launcher(std::string option) { out_.launcher_options.push_back(std::move(option)); }

  void add_process() {
    // An image's health check would run beside the launcher, without the promises.
    for (const char* option : {"--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--no-healthcheck"})
      engine(option);
    engine("--log-driver=none");  // or all output is copied to the journal
    // SELinux would deny the grants, unless their labels were changed on the host.
    engine("--security-opt=label=disable");
    if (is_podman_) engine("--detach-keys=");
    engine(text_of("--entrypoint={}", kLauncherInside));
    const bool online = policy_.network.mode == NetworkMode::host &&
                        policy_.promises.value_or(kAllPromises).has_any({Promise::inet, Promise::dns});
    engine(online ? "--network=host" : "--network=none");
  }

  void add_account() {
    Account account = policy_.uid ? find_user(*policy_.uid) : Account{geteuid(), getegid()};
    if (policy_.gid) account.gid = find_group(*policy_.gid);
    if ((policy_.uid || policy_.gid) && geteuid() != 0) fail("cannot change the ids: only root can");
    if (policy_.uid || policy_.gid) out_.account = account;
    if (is_rootless_docker_ && out_.account) refuse("uid or gid under rootless Docker");
    engine(is_rootless_docker_ ? "--user=0:0" : text_of("--user={}:{}", account.uid, account.gid));
    if (is_podman_ && geteuid() != 0) engine("--userns=keep-id");
    for (const std::string& name : capability_names(policy_.capabilities)) {
      if (geteuid() != 0) refuse("capabilities for a user who is not root");
      engine("--cap-add=" + name);
      launcher("--cap=" + name);
    }
  }

  void add_limits() {
    // Podman asks for more than it may have, and then fails. It first lowers its own limit to the number of pids.
    const rlim_t most_pids =
        parse_number(trim(read_small_file("/proc/sys/kernel/pid_max").value_or("")), INT32_MAX).value_or(INT16_MAX);
    for (const auto& [name, resource, most] :
         {std::tuple{"nofile", RLIMIT_NOFILE, rlim_t{INT32_MAX}}, {"nproc", RLIMIT_NPROC, most_pids}}) {
      rlimit limit{};
      if (is_podman_ && getrlimit(resource, &limit) == 0)
        engine(text_of("--ulimit={}={}:{}", name, std::min(limit.rlim_cur, most), std::min(limit.rlim_max, most)));
    }
    // The launcher is pid 1 there, so it has to stay and reap. A timeout makes it do that.
    Limits limits = policy_.limits;
    limits.try_emplace(Limit::timeout, uint64_t{1'000'000'000'000});
    for (const auto& [limit, value] : limits)
      launcher(text_of("--limit={}={}", name_of(limit), limit_text(limit, value)));
  }

  void add_mount(const std::string& target, const Mount& mount) {
    // By --mount, Docker's would be noexec.
    if (!is_podman_ && mount.source.empty() && mount.writable) {
      if (printable(target) != target || target.find(':') != std::string::npos) refuse_name(target);
      return engine(text_of("--tmpfs={}:exec,mode=1777", target));
    }
    std::string option = "--mount=type=";
    if (mount.source.empty()) {
      option += text_of("tmpfs,{},tmpfs-mode={}", field("target", target), mount.writable ? "1777" : "555");
      if (is_podman_) option += ",notmpcopyup";  // it would fill the new file system with what that covers
    } else {
      option += text_of("bind,{},{}", field("source", mount.source), field("target", target));
      if (mount.source != "/dev/null") out_.sources.push_back(mount.source);
    }
    engine(mount.writable ? option : option + ",ro");
  }

  void add_mounts() {
    const Files& files = out_.files = files_for(policy_);
    add_mount(kLauncherInside, {read_link("/proc/self/exe")});
    for (const auto& [target, mount] : files.mounts) add_mount(target, mount);
    engine("--workdir=" + files.working_directory);
  }

  // By name where the engine can copy the value, which keeps it off the command line. The rules apply inside once
  // more, to the variables that the image and the engine add.
  void add_variables() {
    const VariableRules& rules = policy_.env;
    Environment environment = Environment::of_this_process();
    environment.unset_if([](std::string_view name) {
      return name == "PATH" || name == "TMPDIR" || name.starts_with("SBX_") || name.starts_with("LD_");
    });
    rules.apply_to(environment);
    if (rules.clear) launcher("--clear-env");
    for (const std::string& pattern : rules.keep) launcher("--keep-env=" + pattern);
    for (const std::string& pattern : rules.unset) launcher("--unset-env=" + pattern);
    for (const std::string& entry : environment.entries()) {
      const std::string name(Environment::name_of(entry));
      if (!engine_takes(name)) {
        add_through_launcher(name, entry);
        continue;
      }
      out_.variables.push_back("--env=" + (rules.set.contains(name) ? entry : name));
      if (rules.set.contains(name) || rules.keep.contains(name)) launcher("--keep-env=" + name);
    }
    if (is_podman_) engine("--http-proxy=false");
  }

  // An engine trims white space, and reads a star as a pattern.
  static bool engine_takes(const std::string& name) {
    return !name.empty() && printable(name) == name && name.find_first_of(" *#") == std::string::npos;
  }

  // That puts the value on a command line, which will do only for one that the policy has spelt out.
  void add_through_launcher(const std::string& name, const std::string& entry) {
    if (!policy_.env.set.contains(name)) {
      throw Error(text_of("a container engine cannot pass on the variable {}; remove it with --unset-env, or give its "
                          "value with --env",
                          in_quotes(name)),
                  Error::Cause::unenforceable);
    }
    launcher("--env=" + entry);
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
  const bool is_rootless_docker_;

  Translation out_;
};

}  // namespace

Translation translate(const Policy& policy, const Engine& engine) { return Translator(policy, engine).run(); }

}  // namespace sbx::container
