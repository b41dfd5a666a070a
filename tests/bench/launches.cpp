// What starting a sandbox costs, and what running in one does.
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "bench/benchmarks.hpp"
#include "support/stage.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::bench {
namespace {

// Copied, as sbx is by installing: a file straight from the linker maps more slowly.
std::string floor_prefix(const testing::Scratch& top) {
  for (const char* name : {"floor", "libnothing.so"}) {
    std::filesystem::copy_file(text_of(SBX_BUILD_DIR "/tests/bench/{}", name), top.at(text_of("work/{}", name)));
  }
  return "./floor ./libnothing.so ";
}

}  // namespace

void launches(const testing::Scratch& top) {
  // Stage 2 is loaded from its file only if the program may read that, as every program may beneath /usr/lib.
  constexpr auto kPolicy = R"({{"promises": "stdio rpath", "paths": {{"/usr": "r", "/etc": "r", "{}": "r"}}}})";
  top.write("work/p.json", text_of(kPolicy, testing::staged_prefix()));
  top.write("work/memory.json", text_of(kPolicy, "."));
  std::vector<Contestant> contestants{
      {"the floor", command(floor_prefix(top) + "/bin/true")},
      {"bare exec", command("/bin/true")},
      {"sbx, promises and path rules (two stages)", command("sbx --policy p.json /bin/true")},
      {"the same, with stage 2 from memory", command("sbx --policy memory.json /bin/true")},
      {"sbx --profile strict (two stages)", command("sbx --profile strict /bin/true")},
      {"sbx --profile readonly (one stage)", command("sbx --profile readonly /bin/true")},
  };
  if (is_installed("bwrap"))
    contestants.push_back({"bubblewrap, read-only root", command("bwrap --ro-bind / / /bin/true")});
  race("Launching /bin/true", 400, contestants);
  if (is_installed("firejail")) {
    race("The same", 30, {contestants[0], {"firejail, no profile", command("firejail --quiet --noprofile /bin/true")}});
  }
}

void namespaces(const testing::Scratch& top) {
  if (!is_installed("bwrap")) return;
  for (const char* name : {".ssh/id", ".aws/credentials", ".config/gh/hosts.yml", ".bashrc", "code/a", "notes/a"}) {
    top.write(std::string("home/") + name, "");
  }
  top.write("work/.git/hooks/a", "");
  top.write("work/.git/config", "");
  const Contestant bubblewrap{"bubblewrap", command(text_of("{} /bin/true", kBubblewrap))};
  race("Launching /bin/true in namespaces", 200,
       {bubblewrap,
        {"sbx, the same namespaces",
         command("sbx --readonly-root --private-tmp --private-dev --pid-ns --no-network /bin/true")},
        {"with promises and path rules",
         command(text_of("sbx -p stdio -p rpath -v /usr -v /etc -v {} --readonly-root --private-tmp "
                         "--private-dev --pid-ns --no-network /bin/true",
                         testing::staged_prefix()))},
        {"sbx --profile untrusted", command("sbx --profile untrusted /bin/true")},
        {"sbx --profile claude", command("sbx --profile claude /bin/true")}});
  if (is_installed("firejail")) {
    race("The same", 30, {bubblewrap, {"firejail", command(text_of("{} --net=none /bin/true", kFirejail))}});
  }
}

void lived_in(const testing::Scratch& top) {
  if (!is_installed("bwrap")) return;
  command(text_of("bash {}/lived_in.sh secret", testing::staged_prefix()))();
  const auto in_project = [&](std::string_view line) {
    return command(
        text_of("env -C {} VIRTUAL_ENV={} {} /bin/true", top.at("home/code/shop"), top.at("home/envs/shop"), line));
  };
  const std::vector<Contestant> contestants{{"bubblewrap", in_project(kBubblewrap)},
                                            {"sbx --profile claude", in_project("sbx --profile claude")}};
  race("Launching /bin/true on a lived-in home", 200, contestants);
  for (int number = 0; number < 50'000; ++number)
    top.write(text_of("home/.local/share/a/{}/{}", number / 100, number), "");
  race("The same, with 50,000 more files nested in the home", 200, contestants);
}

void system_calls(const testing::Scratch& top) {
  const std::string work = "/bin/dd if=/dev/zero bs=1 count=200000 status=none";
  race("400,000 small reads and writes", 21,
       {{"the floor", command(floor_prefix(top) + work)},
        {"bare", command(work)},
        {"sbx --profile readonly", command("sbx --profile readonly " + work)}});
}

// Exec resets the figure, so the launcher is stopped on entering each call and measured there.
void memory(const testing::Scratch& /*top*/) {
  const pid_t pid = require(fork(), "fork");
  if (pid == 0) {
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    execlp("sbx", "sbx", "--profile", "worker", "--system-ro", "/bin/true", nullptr);
    _exit(1);
  }
  std::string peak;
  for (int status = 0; waitpid(pid, &status, 0) == pid && WIFSTOPPED(status); ptrace(PTRACE_SYSCALL, pid, 0, 0)) {
    const std::string report = read_small_file(text_of("/proc/{}/status", pid)).value_or("");
    for (const std::string_view line : split(report, "\n")) {
      if (report.starts_with("Name:\tsbx\n") && line.starts_with("VmHWM:")) peak = trim(line.substr(6));
    }
  }
  std::puts(text_of("Peak resident memory of the launcher: {}\n", peak).c_str());
}

}  // namespace sbx::bench
