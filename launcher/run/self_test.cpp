#include "run/self_test.hpp"

#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/cgroups.hpp"
#include "run/run.hpp"
#include "util/children.hpp"
#include "util/files.hpp"

namespace sbx::run {
namespace {

using Check = std::function<int()>;

int one_if_refused(long result) { return result < 0 ? 1 : 0; }

class Tester {
 public:
  Tester(const Host& host, ServicesFor services_for) : host_(host), services_for_(services_for) {}

  std::vector<LayerReport> run() const {
    return {
        {"seccomp", "a promise denies a system call",
         compare(host_.no_seccomp, promising(Promise::unix_sockets), promising({}), open_socket)},
        {"Landlock", text_of("path rules deny a directory; ABI {}", host_.landlock_abi),
         compare(host_.no_landlock, reading({"/"}), reading({}), list_root)},
        {"injector", "stage 2 takes the loader allowance away", test_injector()},
        {"mount namespace", "a private /tmp replaces the host's", test_mounts()},
        {"network namespace", "the host's network is replaced by a loopback", test_network()},
        {"pid namespace", "the program is alone in a fresh /proc", test_pids()},
        {"overlay", "a directory is covered by a copy-on-write view, also one that is kept", test_overlays()},
    };
  }

 private:
  static int open_socket() { return one_if_refused(kernel::call(SYS_socket, AF_UNIX, SOCK_STREAM, 0)); }
  static int list_root() { return one_if_refused(open_path("/", O_RDONLY).get()); }

  static Policy base() {
    Policy policy;
    policy.cwd = PathEntry{"/"};
    return policy;
  }

  static Policy promising(Promises promises) {
    Policy policy = base();
    policy.add_promises(promises | Promise::stdio);
    return policy;
  }

  static Policy reading(std::initializer_list<const char*> paths) {
    Policy policy = base();
    policy.paths.emplace();
    for (const char* path : paths) policy.add_rule({{path}, kRead});
    return policy;
  }

  int attempt(Policy policy, const Check& check, const std::vector<std::string>& command) const {
    // Each layer is tried apart from the others that the host may lack. Stage 2 is one of those only without Landlock.
    policy.best_effort = command.empty() || host_.no_landlock;
    const Target target{.command = command, .purpose = command.empty() ? Purpose::rehearsal : Purpose::launch};
    Run trial(policy,
              {.way = Way::trial, .target = target, .services = services_for_(policy), .check = check, .host = host_});
    if (const auto failure = trial.try_to_start()) throw error_for(*failure);
    return trial.wait().exit_status();
  }

  std::optional<MissingFeature> compare(const std::optional<MissingFeature>& known, const Policy& loose,
                                        const Policy& tight, const Check& check,
                                        const std::vector<std::string>& command = {}) const {
    constexpr const char* kRemedy = "try outside any enclosing container or sandbox";
    if (known) return known;
    try {
      if (attempt(loose, check, command) != 0)
        return MissingFeature{"the operation fails even when it is allowed", kRemedy};
      if (attempt(tight, check, command) != 1)
        return MissingFeature{"the rule had no effect", "do not rely on sbx on this host"};
    } catch (const Error& error) {
      // A rule that cannot be enforced comes with its own remedy.
      return MissingFeature{
          error.what(), error.cause() == Error::Cause::unenforceable ? "a launch that needs it is refused" : kRemedy};
    }
    return std::nullopt;
  }

  // Stage 1 lets a program read its own file, so only stage 2 can make this fail.
  std::optional<MissingFeature> test_injector() const {
    return compare(host_.no_seccomp, promising(Promise::rpath), promising({}), {}, {"/bin/cat", "/bin/cat"});
  }

  std::optional<MissingFeature> test_mounts() const {
    Policy tight = base();
    tight.private_tmp = true;
    const auto outside = status_of("/tmp");
    return compare(host_.no_namespaces, base(), tight, [&] {
      struct stat inside {};
      return outside && stat("/tmp", &inside) == 0 && inside.st_dev != outside->st_dev ? 1 : 0;
    });
  }

  std::optional<MissingFeature> test_network() const {
    Policy tight = base();
    tight.network.mode = NetworkMode::none;
    const auto outside = status_of("/proc/self/ns/net");
    return compare(host_.no_namespaces, base(), tight, [&] {
      struct stat inside {};
      return outside && stat("/proc/self/ns/net", &inside) == 0 && inside.st_ino != outside->st_ino ? 1 : 0;
    });
  }

  std::optional<MissingFeature> test_pids() const {
    Policy tight = base();
    tight.pid_namespace = true;
    return compare(host_.no_namespaces ? host_.no_namespaces : host_.no_fresh_proc, base(), tight, [] {
      char name[4] = {};
      return readlink("/proc/self", name, sizeof name) == 1 && name[0] == '1' ? 1 : 0;
    });
  }

  // One that is kept lies in the store, whose file system may not be able to hold it.
  std::optional<MissingFeature> test_overlays() const {
    const auto missing = test_overlay(Retention::discard);
    return missing ? missing : test_overlay(Retention::keep);
  }

  std::optional<MissingFeature> test_overlay(Retention retention) const {
    constexpr long kOverlayMagic = 0x794c7630;
    Policy tight = base();
    tight.overlays.push_back({{"/usr/share"}, retention});
    const auto outside = status_of("/usr/share");
    return compare(host_.no_namespaces, base(), tight, [&] {
      struct statfs mount {};
      struct stat inside {};
      const bool is_other = outside && stat("/usr/share", &inside) == 0 && inside.st_dev != outside->st_dev;
      return is_other && statfs("/usr/share", &mount) == 0 && mount.f_type == kOverlayMagic ? 1 : 0;
    });
  }

  const Host& host_;
  const ServicesFor services_for_;
};

// In a child, because this process would be moved to another cgroup, and taken over by the supervisor.
std::optional<MissingFeature> try_cgroup() {
  const auto [ours, theirs] = Channel::make_pair();
  const pid_t child = require(fork(), "start a process");
  if (child == 0) {
    try {
      Policy policy;
      policy.cwd = PathEntry{"/"};
      policy.limits = {{Limit::memory, 64 << 20}, {Limit::cpus, 1000}};
      Run run(policy, {.target = {.command = {"/bin/true"}}});
      run.start();
      if (!run.wait().succeeded()) fail("a program fails in it");
    } catch (const std::exception& error) {
      theirs.send(Message::of(Error(error.what())));
    }
    theirs.send({Message::Kind::started});
    kernel::exit_process(0);
  }
  reap(child);
  shutdown(theirs.fd(), SHUT_WR);
  const auto answer = ours.receive();
  if (answer && answer->kind == Message::Kind::started) return std::nullopt;
  return MissingFeature{answer ? answer->as_error().what() : "the trial was killed",
                        "a launch that needs it is refused"};
}

}  // namespace

LayerReport test_cgroups(const Host& host) {
  const CgroupPlace place = find_cgroup_place(host);
  auto missing = place.lack_of("memory");
  if (!missing) missing = place.lack_of("cpu");
  return {"cgroup limits", "a program runs with limits on memory and cpus", missing ? missing : try_cgroup()};
}

std::vector<LayerReport> test_layers(const Host& host, ServicesFor services_for) {
  return Tester(host, services_for).run();
}

}  // namespace sbx::run
