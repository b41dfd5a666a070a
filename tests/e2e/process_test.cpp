// Ids, capabilities, variables and limits.
#include <csignal>

#include "support/end_to_end.hpp"

namespace sbx::testing {
namespace {

using TheProcess = EndToEnd;

TEST_F(TheProcess, ATimeoutNeedsTheRightToKillAnotherUsersProgram) {
  REQUIRE(become_root());
  set("UNARMED", "setpriv --bounding-set=-kill --inh-caps=-kill sbx");
  EXPECT_ENDS("sbx --uid 47020 --timeout 0.1 sleep 1000", 124, "");
  EXPECT_REFUSES("$UNARMED --uid 47020 --timeout 0.1 echo ran", "at its limit", "CAP_KILL");
  EXPECT_WARNS("$UNARMED --uid 47020 --pid-ns echo ran", "ran", "pass signals", "CAP_KILL");
  EXPECT_PRINTS("$UNARMED --uid 47020 echo ran 2>&1; $UNARMED --gid 47020 --timeout 60 echo ran 2>&1", "ran\nran");
}

TEST_F(TheProcess, RootCanSwitchIds) {
  REQUIRE(become_root());
  EXPECT_PRINTS("sbx --uid 47020 sh -c 'id -u; id -G'", "47020\n47020");
  EXPECT_PRINTS("sbx --uid 47020 --gid 47021 --pid-ns sh -c 'id -u; id -G'", "47020\n47021");
  EXPECT_PRINTS("sbx --uid nobody sh -c 'id -u; id -G'", output_of("id -u nobody; id -g nobody"));
  EXPECT_DENIED("sbx --uid 47020 -p 'stdio rpath' probe jit", "EACCES");
  EXPECT_PRINTS("sbx --uid 47020 --empty-home probe create ~/f", "ok");
  EXPECT_REFUSES("sbx --uid no-such-user echo ran", "no-such-user");
  EXPECT_REFUSES("sbx --uid 4294967295 echo ran", "4294967295");
}

TEST_F(TheProcess, OthersCannot) {
  REQUIRE(ordinary_user());
  EXPECT_REFUSES("sbx --uid 47020 echo ran", "root");
  EXPECT_REFUSES("sbx --cap net_bind_service echo ran", "net_bind_service");
}

TEST_F(TheProcess, KeepsJustTheNamedCapabilities) {
  REQUIRE(become_root());
  EXPECT_DIFFER("--no-network --uid 47020 --cap CAP_NET_BIND_SERVICE", "--no-network --uid 47020", "bind 80", "EACCES");
  EXPECT_PRINTS("sbx --cap chown grep -c '^Cap.*0000000000000001' /proc/self/status", "5");
  EXPECT_REFUSES("sbx --cap net_bind_servise true", "net_bind_service");
}

TEST_F(TheProcess, GetsTheChosenVariables) {
  const std::string launch = "env -i A1=1 A2=2 B=3 $PREFIX/bin/sbx ";
  EXPECT_PRINTS(launch + "--clear-env --keep-env 'A*' --unset-env A2 --env 'C=x=$y' env", "A1=1\nC=x=$y");
  EXPECT_PRINTS(launch + "--unset-env 'A*' --keep-env A2 env", "A2=2\nB=3");
  EXPECT_PRINTS("sbx --clear-env probe idle", "ok");
  EXPECT_REFUSES("sbx --env SBX_POLICY=1:end echo ran", "SBX_POLICY");
}

TEST_F(TheProcess, CannotRaiseItsLimits) {
  EXPECT_PRINTS(
      "sbx --limit open_files=20 --limit cpu_seconds=7 --limit address_space=1G "
      "sh -c 'ulimit -n 21; ulimit -Hn; ulimit -Ht; ulimit -Hv'",
      "20\n7\n1048576");
  EXPECT_PRINTS("sbx --limit file_size=1K -p 'stdio rpath' head -c 5000 /dev/zero >big; echo $?; wc -c <big",
                text_of("{}\n1024", 128 + SIGXFSZ));
  EXPECT_REFUSES("sbx --limit memory=1G true", "memory");
  EXPECT_REFUSES("sbx --limit file_size=1X true", "1X");
  EXPECT_REFUSES("sbx --timeout 0 true", "timeout");
}

TEST_F(TheProcess, TheProcessLimitCountsTheSandboxAlone) {
  REQUIRE(ordinary_user() + namespaces());
  EXPECT_DIFFER("--limit processes=2", "--limit processes=1", "fork", "EAGAIN");
  EXPECT_DIFFER("--pid-ns --limit processes=2", "--pid-ns --limit processes=1", "fork", "EAGAIN");
  REQUIRE(become_root());
  EXPECT_REFUSES("sbx --limit processes=2 echo ran", "processes");
}

TEST_F(TheProcess, MakeSharesItsJobSlots) {
  REQUIRE(programs("make") + namespaces());
  // Neither job ends unless both run.
  write("Makefile",
        "top:\n\t+@sbx $(HOW) $(MAKE) -s a b\na b:\n\t@touch $@; until [ -e a -a -e b ]; do sleep 0.01; done\n");
  for (const char* how : {"--deny inet", "--profile workspace"})
    EXPECT_PRINTS(text_of("rm -f a b; timeout 30 make -j2 HOW='{}' 2>&1", how), "") << how;
}

TEST_F(TheProcess, AMakeThatLosesItsJobserverIsToldWhy) {
  REQUIRE(programs("make") + landlock() + namespaces());
  write("Makefile", "all:\n\t+@sbx --profile untrusted $(MORE) make -s inner\ninner:\n\t@echo made\n");
  EXPECT_WARNS("make -s -j2", "made", "--keep-env MAKEFLAGS");
  EXPECT_PRINTS("make -s -j2 MORE='--keep-env MAKEFLAGS' 2>&1", "made");
}

TEST_F(TheProcess, NothingElsePassesForAJobserver) {
  REQUIRE(programs("python3") + landlock() + namespaces());
  write("t.py", R"(import os, subprocess
(a, b), (c, d), file = os.pipe(), os.pipe(), os.open("note", os.O_RDONLY)
for ends, how in ((a, b), "inet"), ((a, b), "proc"), ((b, a), "inet"), ((a, d), "inet"), ((file, b), "inet"):
    subprocess.run(["sbx", "--deny", how, "probe", "descriptor", str(ends[0])], close_fds=False, pass_fds=[a, b, c, d, file],
                   env={**os.environ, "MAKEFLAGS": "-j --jobserver-auth=%d,%d" % ends}))");
  EXPECT_PRINTS("python3 -W ignore t.py | xargs", "ok EBADF EBADF EBADF EBADF");
  ASSERT_WORKS("mkdir ../tmp; mkfifo ../tmp/GMfifo1 ../tmp/other; touch ../tmp/GMfifo2");
  EXPECT_PRINTS(
      "export TMPDIR=$TOP/tmp; for name in GMfifo1 other GMfifo2; do MAKEFLAGS=--jobserver-auth=fifo:$TMPDIR/$name "
      "sbx --profile workspace sh -c 'true 2>&- 3<>$0 && [ -p $0 ] && echo open' $TMPDIR/$name || echo closed; done | "
      "xargs",
      "open closed closed");
}

}  // namespace
}  // namespace sbx::testing
