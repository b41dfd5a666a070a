// A supervised program looks, from outside and inside, like one that runs alone.
#include <sys/wait.h>

#include <filesystem>
#include <thread>

#include "support/end_to_end.hpp"
#include "support/terminal.hpp"
#include "util/files.hpp"

namespace sbx::testing {
namespace {

class Supervisor : public EndToEnd, public ::testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    REQUIRE(namespaces());
    set("SBX", text_of("sbx {}", GetParam()));
    // A name of this test's own, by which its processes can be found.
    ASSERT_WORKS("printf '#!/bin/sh\\necho >up; sleep 100 & wait\\n' >../linger; chmod +x ../linger");
  }

  bool comes_up() const {
    return eventually([this] { return exists("up"); });
  }

  // All that were started from this test's environment.
  size_t survivors() const {
    size_t count = 0;
    for (const std::string& pid : list_directory("/proc").value_or(std::vector<std::string>())) {
      std::error_code gone;
      if (std::filesystem::read_symlink("/proc/" + pid + "/cwd", gone) == top_.at("work")) ++count;
    }
    return count;
  }

  Terminal shell() const {
    Terminal terminal(invocation("PS1='ready> ' exec bash --norc --noediting -i"));
    EXPECT_TRUE(terminal.shows("ready> "));
    return terminal;
  }
};

INSTANTIATE_TEST_SUITE_P(With, Supervisor, ::testing::Values("--pid-ns", "--timeout 1000"),
                         [](const auto& run) { return run.index == 0 ? "PidNamespace" : "Subreaper"; });

TEST_P(Supervisor, EndsAsTheProgramEnded) {
  EXPECT_ENDS("exec $SBX sh -c 'exit 37'", 37, "");
  for (const int signal : {SIGTERM, SIGKILL, SIGSEGV, SIGRTMIN + 1}) {
    EXPECT_ENDS(text_of("ulimit -c 0; exec $SBX sh -c 'kill -{} $$'", signal), -signal, "");
  }
  EXPECT_ENDS("trap '' CHLD; exec $SBX sh -c 'exit 3'", 3, "");
  EXPECT_ENDS("$SBX absent", 127, "");
}

class OwnNamespaces : public EndToEnd {};

// With a second processor a helper makes the namespaces, and with one the init is cloned into them.
TEST_F(OwnNamespaces, AreAlikeWithAndWithoutTheHelper) {
  REQUIRE(namespaces());
  write("../show", R"sh(
    for kind in mnt pid ipc net; do [ "$(readlink /proc/self/ns/$kind)" = "$(readlink ../$kind)" ] || echo $kind; done
    cat /proc/1/net/dev /proc/net/dev | grep -o '[a-z0-9]*:'; grep -c 127.0.0.1 /proc/net/fib_trie
    echo $$ $PPID $(id -u) $(id -g) $(pwd -P); cat /proc/self/uid_map; ls /proc/self/fd
    cut -d' ' -f5,6 /proc/self/mountinfo | sort)sh");
  ASSERT_WORKS("for kind in mnt pid ipc net; do ln -s $(readlink /proc/self/ns/$kind) ../$kind; done");
  const std::string launch = "sbx --pid-ns --no-network --readonly-root ";
  const std::string alone = output_of("taskset -c $(taskset -cp $$ | grep -o '[0-9]*$') " + launch + "sh ../show");
  EXPECT_TRUE(alone.starts_with("mnt\npid\nipc\nnet\nlo:\n")) << alone;
  EXPECT_PRINTS(launch + "sh ../show", alone);
  const std::string processors = "grep Cpus_allowed_list /proc/self/status";
  EXPECT_PRINTS(launch + processors, output_of(processors));
}

// In a user namespace of its own, the limit counts just these: the launcher, the init, the program and the zygote.
TEST_F(OwnNamespaces, TheHelperTakesNoneOfTheProgramsProcesses) {
  REQUIRE(namespaces() + ordinary_user() + programs("unshare prlimit"));
  for (int run = 0; run < 20; ++run)
    EXPECT_PRINTS("unshare -Uc prlimit --nproc=4 sbx-launch --pid-ns --no-network readlink /proc/self", "2");
  EXPECT_REFUSES("unshare -Uc prlimit --nproc=2 sbx-launch --best-effort --pid-ns --no-network true",
                 "start the program");
}

// The helper and the go-between count until the launcher has reaped them, which is delayed here.
TEST_F(OwnNamespaces, TheProgramWaitsForTheirPlaces) {
  REQUIRE(namespaces() + ordinary_user() + programs("unshare prlimit strace"));
  const std::string launch = "strace -o ../calls -e inject=wait4:delay_enter=200ms:when=1 unshare -Uc prlimit ";
  const std::string forks = " sbx-launch --pid-ns --no-network sh -c '/bin/true; ls -d /proc/[1-3]'";
  for (const char* limit : {"--nproc=5", "--nproc=6"})
    EXPECT_PRINTS(launch + limit + forks, "/proc/1\n/proc/2\n/proc/3");
  EXPECT_PRINTS(launch + "--nproc=4 sbx-launch --pid-ns --no-network echo ran", "ran");
}

// The keys are typed while the program's process waits for the launcher, or for a place under the limit.
TEST_F(OwnNamespaces, TerminalKeysWorkBeforeTheProgramHasStarted) {
  REQUIRE(namespaces() + ordinary_user() + programs("unshare prlimit strace bash"));
  Terminal terminal(invocation("PS1='prompt> ' exec bash --norc --noediting -i"));
  const auto launch = [&](int processes, std::string_view program) {
    terminal.type(
        text_of("strace -DD -o ../calls{0} -e inject=wait4:delay_enter=1s:when=1 unshare -Uc prlimit --nproc={0} "
                "sbx-launch --pid-ns --no-network {1}\n",
                processes, program));
    return sh(text_of("until grep -qs wait4 ../calls{}; do sleep 0.02; done; sleep 0.2", processes)).status == 0;
  };
  ASSERT_TRUE(launch(20, "sed s/a/b/"));
  terminal.type("\x1a");
  ASSERT_TRUE(terminal.shows("Stopped"));
  terminal.type("fg\naaa\n\x04");
  ASSERT_TRUE(terminal.shows("baa"));

  ASSERT_TRUE(launch(4, "sleep 1000"));
  terminal.type("\x03");
  terminal.type("echo status $?\n");
  EXPECT_TRUE(terminal.shows("status 130"));
}

// The helper has the launcher's standard output, so the pipe ends only after it.
TEST_F(OwnNamespaces, TheHelperEndsWithALaunchThatIsRefusedOrKilled) {
  REQUIRE(namespaces() + programs("strace"));
  EXPECT_REFUSES("said=$(sbx --pid-ns --no-network --ro absent true)", "absent");
  EXPECT_PRINTS(
      "strace -o ../calls -e inject=getcwd:signal=KILL:when=1 sbx-launch --pid-ns --no-network echo ran | cat;"
      "grep -c 'killed by SIGKILL' ../calls",
      "1");
}

TEST_F(OwnNamespaces, TheSupervisorGetsItsProcessorsBack) {
  REQUIRE(namespaces());
  const std::string processors = "grep Cpus_allowed_list /proc/";
  EXPECT_PRINTS("mkfifo up; sbx-launch --pid-ns --no-network sh -c 'echo; exec sleep 1000' >up & read line <up; " +
                    processors + "$!/status; kill $!; wait",
                output_of(processors + "self/status"));
}

TEST_P(Supervisor, AFailedExecIsReported) {
  ASSERT_WORKS("cp $PREFIX/bin/probe busy");
  const Outcome outcome = sh_or_refusal("$SBX ./busy idle 3>>busy");
  EXPECT_EQ(outcome.status, 126);
  EXPECT_NE(outcome.err.find("cannot execute ./busy"), std::string::npos) << outcome;
}

TEST_P(Supervisor, TheProgramInheritsSignalSettingsAndStreams) {
  const std::string show = "grep -e SigIgn -e SigBlk /proc/self/status";
  EXPECT_PRINTS("trap '' HUP; $SBX " + show, output_of("trap '' HUP; " + show));
  EXPECT_DENIED("$SBX probe descriptor 0 <&-", "EBADF");
  EXPECT_PRINTS("$SBX ls /proc/self/fd", "0\n1\n2\n3");
}

TEST_P(Supervisor, APipeThatTheProgramClosesIsClosed) {
  EXPECT_PRINTS("mkfifo gate; $SBX sh -c 'echo open; exec >&-; read line <gate' | { cat; echo >gate; echo closed; }",
                "open\nclosed");
}

TEST_P(Supervisor, SocketActivationNamesTheProgram) {
  EXPECT_WORKS("LISTEN_FDS=1 LISTEN_PID=$$ exec $SBX sh -c 'test $LISTEN_PID = $$ && cat <&3' 3<note");
}

TEST_P(Supervisor, EachSignalArrivesOnceHoweverItWasSent) {
  REQUIRE(programs("python3"));
  write("count.py",
        "import signal as s\nboth = {s.SIGRTMIN, s.SIGRTMIN + 1}\ns.pthread_sigmask(s.SIG_BLOCK, both)\n"
        "open('up', 'w')\ncount = 0\nwhile s.sigwait(both) == s.SIGRTMIN: count += 1\nprint(count)\n");
  const auto launcher = start("exec $SBX python3 count.py");
  ASSERT_TRUE(comes_up());
  for (int round = 0; round < 50; ++round) {
    launcher->signal(SIGRTMIN);
    kill(-launcher->pid(), SIGRTMIN);
  }
  launcher->signal(SIGRTMIN + 1);
  EXPECT_ENDS(launcher->finish(), 0, "100");
}

TEST_P(Supervisor, AProgramThatLeftTheGroupStillGetsItsSignals) {
  REQUIRE(programs("setsid"));
  const auto launcher = start("exec $SBX setsid sh -c 'echo >up; exec sleep 100'");
  ASSERT_TRUE(comes_up());
  kill(-launcher->pid(), SIGTERM);
  EXPECT_ENDS(launcher->finish(), -SIGTERM, "");
}

TEST_P(Supervisor, StopsAndContinuesWithTheProgram) {
  const auto launcher = start("exec $SBX sh -c 'kill -STOP $$; echo on'");
  siginfo_t change{};
  ASSERT_EQ(waitid(P_PID, static_cast<id_t>(launcher->pid()), &change, WSTOPPED | WEXITED | WNOWAIT), 0);
  EXPECT_EQ(change.si_code, CLD_STOPPED);
  launcher->signal(SIGCONT);
  EXPECT_ENDS(launcher->finish(), 0, "on");
}

TEST_P(Supervisor, TerminalKeysAndResizingWork) {
  REQUIRE(programs("bash stty"));
  write("s",
        "trap 'echo size $(stty size)' WINCH; trap 'echo interrupted; exit 5' INT; echo up\n"
        "while :; do read line && echo \"got $line\"; done");
  Terminal terminal = shell();
  terminal.type("$SBX sh s\n");
  ASSERT_TRUE(terminal.shows("up"));
  // A signal that comes just before the shell's read() runs its trap only after the next line, so each gets one.
  terminal.resize(30, 100);
  terminal.type("\n");
  ASSERT_TRUE(terminal.shows("size 30 100"));
  terminal.type("\x1a");
  ASSERT_TRUE(terminal.shows("Stopped"));
  terminal.type("fg\nmore\n");
  ASSERT_TRUE(terminal.shows("got more"));
  terminal.type("\x03\n");
  ASSERT_TRUE(terminal.shows("ready> "));
  terminal.type("echo status $?\n");
  EXPECT_TRUE(terminal.shows("status 5"));
}

TEST_P(Supervisor, AShellInsideHasJobControlAndGivesTheTerminalBack) {
  REQUIRE(programs("bash"));
  Terminal terminal(invocation("PS1='inner> ' $SBX bash --norc --noediting -i; read line; echo \"outer $line\""));
  ASSERT_TRUE(terminal.shows("inner> "));
  terminal.type("sh -c 'echo $((6 * 7)); exec sleep 100'\n");
  ASSERT_TRUE(terminal.shows("42"));
  terminal.type("\x1a");
  ASSERT_TRUE(terminal.shows("Stopped"));
  terminal.type("kill -9 %1 $$\nreads\n");
  EXPECT_TRUE(terminal.shows("outer reads"));
}

TEST_P(Supervisor, KillingTheLauncherEndsTheWholeTree) {
  REQUIRE(programs("setsid"));
  for (const bool stopped_first : {false, true}) {
    const auto launcher = start("rm -f up; exec $SBX sh -c 'setsid ../linger & wait'");
    ASSERT_TRUE(eventually([&] { return survivors() >= 4 && exists("up"); }));
    if (stopped_first) kill(-launcher->pid(), SIGSTOP);
    launcher->signal(SIGKILL);
    EXPECT_TRUE(eventually([&] { return survivors() == 0; }));
  }
}

TEST_P(Supervisor, ATimeoutEndsTheWholeTree) {
  REQUIRE(programs("setsid"));
  EXPECT_ENDS("$SBX --timeout 0.3 sh -c 'trap \"\" TERM; setsid ../linger & wait'", 124, "");
  EXPECT_EQ(survivors(), 0U);
}

TEST_P(Supervisor, OutlivesTheThreadThatStartedIt) {
  std::unique_ptr<Process> launcher;
  std::thread([&] {
    launcher = start("mkfifo gate; exec $SBX sh -c 'echo >up; read line <gate; echo alive'");
    comes_up();
  }).join();
  ASSERT_WORKS("echo >gate");
  EXPECT_ENDS(launcher->finish(), 0, "alive");
}

TEST_P(Supervisor, IsIdleWhileTheProgramRuns) {
  const auto launcher = start("exec $SBX ../linger");
  const auto wake_ups = [&] { return output_of(text_of("grep ctxt /proc/{}/status", launcher->pid())); };
  ASSERT_TRUE(comes_up());
  EXPECT_TRUE(eventually([&] {
    const std::string before = wake_ups();
    sh("sleep 0.2");
    return !before.empty() && wake_ups() == before;
  }));
}

using PidNamespace = EndToEnd;

TEST_F(PidNamespace, TheProgramHasItsCallersProcessors) {
  REQUIRE(namespaces());
  for (const char* caller : {"", "taskset -c $(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)"}) {
    for (const char* options : {"--pid-ns", "--profile claude", "--profile claude --no-network"}) {
      EXPECT_PRINTS(text_of("{} sbx {} grep ^Cpus_allowed: /proc/self/status", caller, options),
                    output_of(text_of("{} grep ^Cpus_allowed: /proc/self/status", caller)));
    }
  }
}

TEST_F(PidNamespace, ShowsOnlyItsOwnProcessesAndLeavesNone) {
  REQUIRE(namespaces());
  EXPECT_PRINTS("sbx --pid-ns --system-ro sh -c 'echo /proc/[0-9]*'", "/proc/1 /proc/2 /proc/3");  // with the zygote
  EXPECT_DENIED("sbx --pid-ns probe signal $$", "ESRCH");
  // The pipe would stay open as long as the sleeper lived.
  EXPECT_PRINTS("sbx --pid-ns sh -c 'sleep 1000 & echo done' | cat", "done");
}

TEST_F(PidNamespace, TheInitIsOutOfReach) {
  REQUIRE(namespaces());
  EXPECT_DENIED("sbx --pid-ns sh -c 'kill -9 1; probe trace 1; probe read /proc/1/environ'", "EPERM\nEACCES");
}

}  // namespace
}  // namespace sbx::testing
