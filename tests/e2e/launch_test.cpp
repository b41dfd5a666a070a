// A confined program starts and ends as it would have anyway.
#include "support/end_to_end.hpp"

namespace sbx::testing {
namespace {

using Launch = EndToEnd;

TEST_F(Launch, SaysNothingWhenAllGoesWell) {
  const Outcome outcome = sh("sbx --profile readonly cat note");
  EXPECT_ENDS(outcome, 0, "a note");
  EXPECT_EQ(outcome.err, "");
}

TEST_F(Launch, KeepsThePid) { EXPECT_WORKS("exec sbx --profile readonly sh -c 'test $$ = $0' $$"); }

TEST_F(Launch, KeepsArgumentsAsText) {
  EXPECT_PRINTS("sbx --profile readonly printf '<%s>' '' '$(id) *' --profile", "<><$(id) *><--profile>");
}

TEST_F(Launch, KeepsTheEnvironmentAndLeavesNoTraceInIt) {
  REQUIRE(landlock());
  EXPECT_PRINTS("env -i B=1 A= $PREFIX/bin/sbx -p 'stdio rpath' $(command -v env)", "B=1\nA=");
  EXPECT_ENDS("sbx -p 'stdio rpath' grep -ac -e SBX_POLICY -e LD_PRELOAD /proc/self/environ", 1, "0");
}

TEST_F(Launch, KeepsIgnoredSignalsAndTheMask) {
  const std::string show = "grep -e SigIgn -e SigBlk -e Umask /proc/self/status";
  const std::string setup = "trap '' USR1 PIPE; umask 027; ";
  EXPECT_PRINTS(setup + "sbx --profile readonly " + show, output_of(setup + show));
}

TEST_F(Launch, ExitStatusesAreTheShells) {
  EXPECT_ENDS("sbx --profile readonly sh -c 'exit 42'", 42, "");
  EXPECT_ENDS("exec sbx --profile readonly sh -c 'kill -TERM $$'", -SIGTERM, "");
  EXPECT_ENDS("sbx --profile readonly ./note", 126, "");
  EXPECT_ENDS("sbx --profile readonly absent", 127, "");
}

TEST_F(Launch, OnlyKeptDescriptorsStayOpen) {
  EXPECT_DIFFER("--profile readonly --keep-fd 8 8<note", "--profile readonly 8<note", "descriptor 8", "EBADF");
  EXPECT_PRINTS("sbx --system-ro cat /dev/fd/8 8<note", "a note");
  EXPECT_PRINTS("sbx -p 'stdio rpath' -v /proc ls /proc/self/fd", "0\n1\n2\n3");
}

TEST_F(Launch, SocketActivationKeepsItsDescriptors) {
  EXPECT_PRINTS("LISTEN_FDS=1 LISTEN_PID=$$ exec sbx --profile readonly probe descriptor 3 3<note", "ok");
  EXPECT_DENIED("LISTEN_FDS=1 LISTEN_PID=1 exec sbx --profile readonly probe descriptor 3 3<note", "EBADF");
}

TEST_F(Launch, WorksWithClosedStreams) {
  EXPECT_DENIED("sbx -p 'stdio rpath' -v . probe descriptor 0 <&-", "EBADF");
  EXPECT_DENIED("sbx -p 'stdio rpath' -v . probe descriptor 2 <&- 2>&-", "EBADF");
}

TEST_F(Launch, StartsInTheChosenDirectory) {
  EXPECT_PRINTS("sbx --profile readonly --cwd ../home pwd", top_.at("home"));
  EXPECT_REFUSES("sbx --profile readonly --cwd note pwd", "not a directory");
}

TEST_F(Launch, RootLosesEveryCapability) {
  REQUIRE(become_root());
  EXPECT_PRINTS("grep -c 'CapEff.*[1-9a-f]$' /proc/self/status", "1");
  EXPECT_PRINTS("sbx --profile readonly grep -c '^Cap.*0000000000000000' /proc/self/status", "5");
}

TEST_F(Launch, ALoneCopyWorks) {
  EXPECT_DENIED("cp $PREFIX/bin/sbx-launch lone && ./lone -p 'stdio rpath' probe jit", "EACCES");
}

TEST_F(Launch, MissingLayersAreRefusedWithARemedy) {
  EXPECT_REFUSES("lacking landlock sbx -v . echo ran", "Landlock", "5.13", "--best-effort");
  EXPECT_REFUSES("lacking seccomp sbx --profile readonly echo ran", "seccomp", "--best-effort");
  EXPECT_REFUSES("lacking namespaces sbx --private-tmp echo ran", "private_tmp", "--best-effort");
  EXPECT_REFUSES("lacking mounts sbx --private-tmp echo ran", "namespaces", "--best-effort");
}

TEST_F(Launch, BestEffortWarnsOnceAndKeepsTheRest) {
  for (const char* feature : {"namespaces", "mounts"}) {
    const Outcome outcome =
        sh(text_of("lacking {} sbx --best-effort --private-tmp --profile readonly probe socket", feature));
    EXPECT_ENDS(outcome, 1, "EPERM");
    EXPECT_TRUE(outcome.err.starts_with("sbx-launch: warning: cannot enforce private_tmp")) << outcome;
    EXPECT_EQ(outcome.err.find('\n'), std::string::npos) << outcome;
  }
}

TEST_F(Launch, SandboxesNestAndOnlyNarrow) {
  REQUIRE(landlock());
  const std::string outer = "--system-ro --ro $PREFIX --rw .";
  EXPECT_DIFFER(outer + " sbx -v rw:.", outer + " sbx -v r:.", "write note", "EACCES");
  EXPECT_DENIED("sbx " + outer + " sbx -v / probe read $KEY", "EACCES");
}

}  // namespace
}  // namespace sbx::testing
