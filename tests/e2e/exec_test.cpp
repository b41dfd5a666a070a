// exec: a further program in a sandbox that runs.
#include <csignal>

#include "support/running.hpp"
#include "support/terminal.hpp"

namespace sbx::testing {
namespace {

class Exec : public WithRunningSandbox {
 protected:
  void SetUp() override { REQUIRE(namespaces() + landlock()); }

  Terminal shell() const { return Terminal(invocation("PS1='prompt> ' exec bash --norc --noediting -i")); }
};

// With a pid namespace, and with a subreaper.
class ExecEither : public Exec, public ::testing::WithParamInterface<const char*> {};

INSTANTIATE_TEST_SUITE_P(With, ExecEither,
                         ::testing::Values("--profile untrusted --ro $PREFIX",
                                           "--system-ro --ro $PREFIX --rw . --private-tmp --deny inet"),
                         [](const auto& run) { return run.index == 0 ? "PidNamespace" : "Subreaper"; });

TEST_P(ExecEither, HasTheFilesTheRulesAndTheStatusOfALaunch) {
  const auto launcher = launch(GetParam(), "echo mark >/tmp/f");
  EXPECT_PRINTS("echo in | sbx exec -- cat /tmp/f - note", "mark\nin\na note");
  EXPECT_PRINTS("probe read $KEY; sbx exec -- probe read $KEY | grep -c '^E'; sbx exec -- probe unshare; true",
                "ok\n1\nEPERM");
  EXPECT_ENDS("sbx exec -- sh -c 'exit 7'", 7, "");
  EXPECT_ENDS("exec sbx-launch exec -- sh -c 'kill -USR1 $$'", -SIGUSR1, "");
  EXPECT_ENDS("sbx exec -- no-such-program", 127, "");
  EXPECT_ENDS("sbx exec -- ./note", 126, "");
}

TEST_P(ExecEither, ItAndTheFirstProgramCanSignalEachOther) {
  const auto launcher =
      start(text_of("exec sbx-launch --name $NAME {} sh -c 'echo $$ >first; until [ -s second ]; do sleep 0.02; "
                    "done; kill -USR1 $(cat second); exec sleep 1000'",
                    GetParam()));
  ASSERT_TRUE(eventually([&] { return exists("first"); }));
  EXPECT_PRINTS(
      "sbx exec -- sh -c 'trap \"echo got; kill -0 $(cat first); exit\" USR1; echo $$ >second; while sleep 0.02; do :; "
      "done'",
      "got");
  static_cast<void>(sh("sbx-launch exec -- sh -c 'kill -TERM $(cat first)' 2>/dev/null"));
  EXPECT_EQ(launcher->finish().status, -SIGTERM);
}

TEST_P(ExecEither, SignalsArePassedOnAndTheCallersDeathEndsIt) {
  const auto launcher = launch(GetParam());
  const auto caller =
      start("exec sbx-launch exec -- sh -c 'trap \"exit 3\" TERM; touch a; while sleep 0.02; do :; done'");
  ASSERT_TRUE(eventually([&] { return exists("a"); }));
  caller->signal(SIGTERM);
  EXPECT_EQ(caller->finish().status, 3);
  // The pipe stays open for as long as the sleeper lives.
  EXPECT_PRINTS(
      "{ sbx-launch exec -- sh -c 'touch b; sleep 1000' & until [ -e b ]; do sleep 0.02; done; kill -9 $!; } | cat; "
      "echo over",
      "over");
}

TEST_P(ExecEither, ItHasTheGraceOfAStopAndItsChildrenShareATimeout) {
  const auto launcher = launch(GetParam());
  EXPECT_PRINTS(
      "{ timeout 100 sbx-launch exec -- sh -c '(touch b; sleep 20; echo left); :' & until [ -e b ]; do sleep 0.02; "
      "done; kill -ALRM $!; } | cat; echo over",
      "over");
  EXPECT_PRINTS(
      "sbx-launch exec -- sh -c 'trap \"sleep 0.2; echo cleaned; exit\" TERM; touch a; while :; do sleep 0.02; done' "
      "2>&- & until [ -e a ]; do sleep 0.02; done; sbx stop; wait",
      "cleaned");
}

TEST_F(Exec, InputThatItLeavesIsThereForTheNextReader) {
  const auto launcher = launch(kUntrusted);
  EXPECT_PRINTS("seq 3 >f; { sbx exec -- head -n1; cat; } <f", "1\n2\n3");
  EXPECT_REFUSES("sbx exec -- cat </", "Is a directory");
}

TEST_P(ExecEither, ItEndsWithTheSandboxAndIsToldWhy) {
  const auto launcher = launch(GetParam());
  const auto caller = start("exec sbx-launch exec -- sh -c 'trap \"\" TERM; touch a; sleep 1000'");
  ASSERT_TRUE(eventually([&] { return exists("a"); }));
  EXPECT_WORKS("sbx stop");
  const Outcome outcome = caller->finish();
  EXPECT_EQ(outcome.status, 124);
  EXPECT_SAYS(outcome.err, "`stop`");
  EXPECT_EQ(launcher->finish().status, 124);
}

TEST_F(Exec, ItHasTheSandboxesEnvironmentAndLimitsAndNothingOfItsCallers) {
  const auto launcher = launch(text_of("{} --env OWN=yes --limit open_files=77", kUntrusted));
  EXPECT_PRINTS(
      "TOKEN=$(cat $KEY) sbx exec -- sh -c 'echo $OWN $TOKEN; ulimit -n; probe descriptor 9; ls /proc/self/fd | xargs' "
      "9<$KEY",
      "yes\n77\nEBADF\n0 1 2 3");
  EXPECT_PRINTS(
      "mkdir sub; cd sub; sbx exec -- sh -c 'basename $PWD'; cd /; sbx exec -s $NAME -- sh -c 'basename $(pwd)'",
      "sub\nwork");
  EXPECT_PRINTS("mkdir gone; cd gone; rmdir ../gone; sbx exec -s $NAME -- sh -c 'basename $PWD'", "work");
  EXPECT_PRINTS("echo 'echo from a shell' | sbx exec", "from a shell");
  EXPECT_PRINTS("sbx exec -- sh -c 'echo $#; printf %s \"$1\" | od -An -tx1' - $(printf '\\377') $(seq 60000)",
                "60001\n ff");
}

TEST_F(Exec, ItGetsThePipesThatItsArgumentsName) {
  const auto launcher = launch(kUntrusted);
  EXPECT_PRINTS("bash -c 'sbx exec -- paste <(echo a) <(echo b)'", "a\tb");
  EXPECT_PRINTS("bash -c 'echo copied | sbx exec -- tee >(cat >&3) >/dev/null' 3>&1 | cat", "copied");
  EXPECT_PRINTS("echo | sbx exec -- ls /proc/self/fd 9<&0 | xargs", "0 1 2 3");
  EXPECT_WARNS("echo b | sbx exec -- sh -c 'cat /dev/fd/7 2>&-; cat /dev/fd/8' 7<$KEY 8<&0", "b", "/dev/fd/7",
               "not a pipe");
}

// They may have the numbers of what the new process needs until it has become the program.
TEST_F(Exec, PipesOfAnyNumberLeaveItConfined) {
  write("p.json", R"({"promises": "stdio rpath", "paths": {"${PREFIX}": "rx", "/usr/bin": "rx", "/bin": "rx"}})");
  const auto launcher = start("exec sbx-launch --name $NAME --policy p.json sleep 1000");
  ASSERT_TRUE(eventually([&] { return sh_or_refusal("sbx exec -- true").status == 0; }));
  write("../many", R"sh(for n in $(seq 3 50); do eval "exec $n< <(echo $n)"; done; sbx exec -- "$@")sh");
  EXPECT_PRINTS("bash ../many cat $(seq -f /dev/fd/%g 3 50) | xargs", output_of("seq 3 50 | xargs"));
  EXPECT_PRINTS("bash ../many probe read /lib/$(uname -m)-*/libc.so.6 $(seq -f /dev/fd/%g 3 50); true", "EACCES");
}

TEST_F(Exec, AClosedStreamFailsAsItDoesOutside) {
  const auto launcher = launch(kUntrusted);
  EXPECT_ENDS("sbx exec -- /bin/echo lost >&- 2>&-", 1, "");
  EXPECT_ENDS("sbx exec -- cat <&- 2>&-", 1, "");
  EXPECT_PRINTS("sbx exec -- /bin/echo kept <&- 2>&-", "kept");
}

TEST_F(Exec, FilesAsStreamsAreCopiedSoThatNothingInsideHoldsThem) {
  const auto launcher = launch(kUntrusted);
  EXPECT_PRINTS("sbx exec -- sh -c 'echo a >/dev/stdout; echo b >/dev/stderr; echo c' >../out 2>&1; xargs <../out",
                "a b c");
  EXPECT_PRINTS(
      "cp note ../in; sbx exec -- sh -c 'chmod 0 /proc/self/fd/0; ls /proc/self/fd/0/ 2>&-' <../in; stat -c %a ../in",
      "644");
  EXPECT_ENDS("sbx exec -- sh -c 'ls /proc/self/fd/0/ 2>&- || echo closed' <../vault", 125, "closed");
  EXPECT_PRINTS("seq 3 >../list; while read -r n; do sbx exec -- echo $n; done <../list | xargs", "1 2 3");
  EXPECT_PRINTS("seq 300000 >../big; sbx exec -- cat <../big >../copy; cmp ../big ../copy; echo same", "same");
  EXPECT_PRINTS(
      "sbx exec -- sh -c '(until [ -e go ]; do sleep 0.02; done; echo late) &' >../log 2>&1; touch go; until [ -s "
      "../log ]; do sleep 0.02; done; cat ../log",
      "late");
  EXPECT_REFUSES("sbx exec -- echo lost >/dev/full", "output", "No space");
}

TEST_F(Exec, ItGetsNoAllowanceThatTheFirstProgramHasLost) {
  write("p.json", R"({"promises": "stdio rpath", "paths": {"${PREFIX}": "rx", "/usr/bin": "rx", "/bin": "rx"}})");
  const auto launcher = start("exec sbx-launch --name $NAME --policy p.json sleep 1000");
  ASSERT_TRUE(eventually([&] { return sh_or_refusal("sbx exec -- true").status == 0; }));
  for (const char* program : {"probe", "probe-static"}) {
    EXPECT_PRINTS(text_of("{0} read /lib/$(uname -m)-*/libc.so.6; {0} socket", program), "ok\nok");
    EXPECT_PRINTS(text_of("sbx exec -- {0} read /lib/$(uname -m)-*/libc.so.6; sbx exec -- {0} socket; true", program),
                  "EACCES\nEPERM");
  }
  write("script", "#!/bin/sh\n", 0755);
  EXPECT_ENDS("sbx exec -- ./script", 126, "");
}

TEST_F(Exec, TheHelperCanBeKilledButNotUsed) {
  const auto launcher = launch(kUntrusted);
  set("FIND", "z=$(grep -lx sbx-zygote /proc/*/comm); z=${z%/comm}");
  EXPECT_PRINTS(
      "sbx exec -- sh -c \"$FIND\"'; probe read /proc/self/environ; probe read $z/environ; probe read $z/fd/3; "
      "probe read $z/mem; kill -STOP ${z#/proc/}'; sbx exec -- echo again",
      "ok\nEACCES\nEACCES\nEACCES\nagain");
  EXPECT_WORKS("sbx exec -- sh -c \"$FIND\"'; kill -KILL ${z#/proc/}'");
  EXPECT_TRUE(eventually([&] { return refuses("sbx exec -- true", {"cannot be joined", "killed"}); }));
  EXPECT_WORKS("sbx stop");
}

TEST_F(Exec, TracingItDoesNotHoldUpTheEnd) {
  REQUIRE(programs("strace"));
  const auto launcher = launch(text_of("{} --limit kill_after=0.1", kUntrusted));
  const auto traced = start("exec sbx-launch exec -- sh -c 'trap \"\" TERM; echo $$ >pid; exec sleep 1000'");
  ASSERT_TRUE(eventually([&] { return exists("pid") && !read("pid").empty(); }));
  // The tracer is stopped, and so never reaps.
  EXPECT_WORKS(
      "sbx exec -- sh -c 'trap \"\" TERM; strace -I4 -o /dev/null -p $(cat pid) >/dev/null 2>said & until [ -s said ]; "
      "do sleep 0.02; done; kill -STOP $!'; sbx stop");
}

TEST_F(Exec, KillingTheHelperGainsNoProcess) {
  REQUIRE(ordinary_user());
  write("count", "n=0; while [ $n -lt 9 ] && { sleep 1000 & }; do n=$((n + 1)); echo $n >forked; done");
  for (const char* first : {":", "kill -KILL -1; sleep 0.1"}) {
    static_cast<void>(sh(text_of("sbx --pid-ns --limit processes=4 sh -c '{}; . ./count' 2>&-", first)));
    EXPECT_EQ(read("forked"), "3\n") << first;
  }
}

TEST_F(Exec, ASandboxThatCouldTraceTheHelperHasNone) {
  REQUIRE(become_root());
  ASSERT_WORKS("chmod 777 .");
  const auto launcher = launch("--cap sys_ptrace --pid-ns");
  EXPECT_REFUSES("sbx exec -- true", "sys_ptrace");
}

TEST_F(Exec, ItHasTheSandboxesUser) {
  REQUIRE(become_root());
  ASSERT_WORKS("chmod 777 .");
  const auto launcher = launch("--uid 65534 --gid 65534");
  EXPECT_PRINTS("sbx exec -- sh -c 'id -u; grep CapPrm /proc/self/status >/dev/stdout' >../out; xargs <../out",
                "65534 CapPrm: 0000000000000000");
}

TEST_F(Exec, ItsDenialsAreExplainedToo) {
  const auto launcher = launch("--explain --log ../log --system-ro --ro $PREFIX --rw .");
  EXPECT_DENIED("sbx exec -- probe read $KEY", "EACCES");
  EXPECT_DENIED("sbx exec -- probe-static read $KEY", "EACCES");
  EXPECT_PRINTS("sbx log | grep -c 'denied.*vault/key; allow with -v r:' | sed 's/[12]/named/'", "named");
}

TEST_F(Exec, OnATerminalItHasAPtyOfItsOwnWithJobControl) {
  const auto launcher = launch(kUntrusted);
  Terminal terminal = shell();
  ASSERT_TRUE(terminal.shows("prompt> "));
  terminal.resize(31, 91);
  terminal.type(
      "stty -g >before; sbx-launch exec -- sh -c 'tty; stty size; echo named >/dev/stderr; read -r a; echo got-$a; "
      "read -r a; while stty size | grep -q ^31; do sleep 0.02; done; echo $(stty size); read -r last'\n");
  EXPECT_TRUE(terminal.shows("/dev/pts/0") && terminal.shows("31 91") && terminal.shows("named"));
  terminal.type("\x1a");
  EXPECT_TRUE(terminal.shows("Stopped") && terminal.shows("prompt> "));
  terminal.type("fg\n");
  EXPECT_TRUE(terminal.shows("read -r last"));
  terminal.type("it\n");
  EXPECT_TRUE(terminal.shows("got-it"));
  terminal.resize(40, 100);
  terminal.type("\n");
  EXPECT_TRUE(terminal.shows("40 100"));
  terminal.type("\x03");
  EXPECT_TRUE(terminal.shows("prompt> "));
  terminal.type("echo status-$?; [ $(stty -g) = $(cat before) ] && echo as-$((6*7))\n");
  EXPECT_TRUE(terminal.shows("status-130") && terminal.shows("as-42"));
}

TEST_F(Exec, WhatItLeavesRunningKeepsNoTerminal) {
  const auto launcher = launch(kUntrusted);
  Terminal terminal = shell();
  terminal.type(
      "sbx-launch exec -- sh -c 'exec 3<&0; trap \"\" HUP; (read -r a <&3; echo \"took:$a\" >stolen) &' ; echo "
      "over-$?\n");
  ASSERT_TRUE(terminal.shows("over-0"));
  terminal.type("echo typed-$((6*7))\n");
  EXPECT_TRUE(terminal.shows("typed-42"));
  EXPECT_TRUE(eventually([&] { return exists("stolen") && read("stolen") == "took:\n"; }));
}

TEST_F(Exec, InAPipelineItsOutputIsNotATerminals) {
  const auto launcher = launch(kUntrusted);
  Terminal terminal = shell();
  terminal.type("sbx-launch exec -- sh -c 'echo ready-$? >&2; cat' | od -An -c\n");
  ASSERT_TRUE(terminal.shows("ready-0"));
  terminal.type("a\n\x04");
  EXPECT_TRUE(terminal.shows("a  \\n\r\n"));
}

TEST_F(Exec, ASandboxThatIsSuspendedCanBeUsedAndThenResumed) {
  write("../home/other/f", "there\n");
  Terminal terminal = shell();
  terminal.type(text_of("sbx-launch {} sh -c 'echo up-$?; read -r a; cat ~/other/f'\n", kUntrusted));
  ASSERT_TRUE(terminal.shows("up-0"));
  terminal.type("\x1a");
  ASSERT_TRUE(terminal.shows("Stopped"));
  EXPECT_PRINTS("sbx ps | grep -F $PWD | grep -c stopped; sbx exec -- echo joined", "1\njoined");
  terminal.type("sbx-launch allow --ro ~/other; fg\n");
  ASSERT_TRUE(terminal.shows("until it ends") && terminal.shows("cat ~/other/f"));
  terminal.type("\n");
  EXPECT_TRUE(terminal.shows("there"));
}

}  // namespace
}  // namespace sbx::testing
