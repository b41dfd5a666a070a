// bench [NAME...]: runs the named benchmarks, or all of them. Root runs them as an ordinary user.
#include <grp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "bench/benchmarks.hpp"
#include "support/stage.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::bench {
namespace {

constexpr uid_t kBenchUser = 47012;

struct Benchmark {
  std::string_view name;
  void (*run)(const testing::Scratch&);
};

constexpr Benchmark kBenchmarks[] = {
    {"launches", launches},   {"namespaces", namespaces}, {"calls", system_calls},
    {"memory", memory},       {"rules", rules},           {"limits", limits},
    {"build", build},         {"server", server},         {"spawns", spawns},
    {"relay", relay},         {"lasting", lasting},       {"observing", observing},
    {"snapshots", snapshots}, {"applying", applying},     {"home", lived_in},
    {"auditing", auditing},   {"learning", learning},     {"supervised", supervised_spawns},
    {"captures", captures},   {"serving", serving_nginx}, {"running", running},
    {"secrets", secrets},
};

// firejail wants its user in the account database, so this process gets a database of its own.
void become(uid_t user, const testing::Scratch& top) {
  const std::string account = text_of("bench:x:{0}:{0}::{1}:/bin/sh\n", user, top.at("home"));
  const std::string accounts = top.write("passwd", read_small_file("/etc/passwd").value_or("") + account);
  require(unshare(CLONE_NEWNS), "make a mount namespace");
  require(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "keep mounts from the host");
  require(mount(accounts.c_str(), "/etc/passwd", nullptr, MS_BIND, nullptr), "add the account");
  if (setgroups(0, nullptr) != 0 || setgid(user) != 0 || setuid(user) != 0) require(-1, "leave root");
}

void run_as_user(const Benchmark& benchmark, std::optional<uid_t> user, const testing::Scratch& top) {
  require(chdir(top.directory("work").c_str()), "enter the scratch directory");
  clearenv();
  setenv("PATH", (testing::staged_prefix() + "/bin:/usr/bin:/bin:/usr/sbin").c_str(), 1);
  setenv("HOME", top.directory("home").c_str(), 1);
  if (user) become(*user, top);
  require(prctl(PR_SET_DUMPABLE, 1), "regain /proc/self");
  benchmark.run(top);
}

template <typename Action>
int status_of(Action action) {
  try {
    return action();
  } catch (const std::exception& error) {
    std::fputs(text_of("bench: {}\n", error.what()).c_str(), stderr);
    return 1;
  }
}

// In a child, so that the parent stays able to clean up.
int run(const Benchmark& benchmark) {
  const auto user = geteuid() == 0 ? std::optional(kBenchUser) : std::nullopt;
  const testing::Scratch top(user);
  testing::staged_prefix();
  const pid_t pid = require(fork(), "fork");
  if (pid == 0) {
    const int status = status_of([&] { return run_as_user(benchmark, user, top), 0; });
    std::fflush(stdout);
    _exit(status);
  }
  int status = 0;
  return waitpid(pid, &status, 0) == pid && status == 0 ? 0 : 1;
}

int run_all(const std::vector<std::string_view>& wanted) {
  std::vector<std::string_view> known;
  for (const Benchmark& benchmark : kBenchmarks) known.push_back(benchmark.name);
  int status = 0;
  for (const std::string_view name : wanted.empty() ? known : wanted) {
    const auto found = std::find(known.begin(), known.end(), name);
    if (found == known.end()) fail_unknown("benchmark", name, known);
    status |= run(kBenchmarks[found - known.begin()]);
  }
  return status;
}

}  // namespace
}  // namespace sbx::bench

int main(int argc, char** argv) {
  if (argc == 4 && std::string_view(argv[1]) == "--client")
    return sbx::bench::relay_client(argv[2], static_cast<uint16_t>(std::stoi(argv[3])));
  return sbx::bench::status_of([&] { return sbx::bench::run_all({argv + 1, argv + argc}); });
}
