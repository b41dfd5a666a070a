// What mount and network namespaces show the program.
#include "support/end_to_end.hpp"
#include "support/listener.hpp"
#include "support/terminal.hpp"

namespace sbx::testing {
namespace {

class Views : public EndToEnd {
 protected:
  void SetUp() override { REQUIRE(namespaces() + landlock()); }
};

TEST_F(Views, APrivateTmpStartsEmptyAndIsThrownAway) {
  set("TMPDIR", top_.directory("tmp"));
  write("../tmp/hosts", "");
  EXPECT_PRINTS(
      "sbx --private-tmp --system-ro sh -c 'find /tmp /var/tmp $TMPDIR -mindepth 1; echo a >$TMPDIR/f; "
      "cat $TMPDIR/f' && ls $TMPDIR",
      "a\nhosts");
}

TEST_F(Views, GrantsAndTheProgramAreCarriedIntoAPrivateTmp) {
  set("TMPDIR", top_.path());
  EXPECT_PRINTS("cp $PREFIX/bin/probe ../tool; sbx --private-tmp --rw . ../tool create made && ls", "ok\nmade\nnote");
  EXPECT_DENIED("sbx --private-tmp -v . probe write note", "EROFS");
  EXPECT_DENIED("sbx --private-tmp -v . probe stat $KEY", "ENOENT");
}

TEST_F(Views, ACoveredWorkingDirectoryLeadsNowhere) {
  set("TMPDIR", top_.path());
  EXPECT_DIFFER("--private-tmp -d .", "--private-tmp", "read note", "ENOENT");
}

TEST_F(Views, AWorkingDirectoryThatIsThrownAwayIsPointedOut) {
  ASSERT_WORKS("mkdir ~/code");
  EXPECT_WARNS("cd ~/code; sbx --empty-home touch f; ls", "", "thrown away", "-d .");
  EXPECT_PRINTS("cd ~/code; sbx --empty-home -d . touch f 2>&1; ls", "f");
  EXPECT_PRINTS("cd; sbx --empty-home echo ran 2>&1", "ran");
}

TEST_F(Views, ALinkToTheWorkingDirectoryLeadsThereInsideToo) {
  EXPECT_PRINTS("ln -s $PWD ../link; cd ../link; sbx --private-root --system-ro -v . cat $PWD/note", "a note");
}

TEST_F(Views, AReadOnlyRootStopsWhatPathRulesCannot) {
  EXPECT_DIFFER("-v .", "-v . --readonly-root", "chmod note", "EROFS");
  EXPECT_DIFFER("--readonly-root -d .", "--readonly-root", "create new", "EROFS");
  EXPECT_DIFFER("--readonly-root -v rw:note", "--readonly-root -v r:note", "write note", "EROFS");
  EXPECT_PRINTS("sbx --readonly-root sh -c 'echo a >/dev/null && echo b'", "b");
  EXPECT_TRUE(exists("new"));
}

TEST_F(Views, APrivateRootHoldsOnlyWhatIsGrantedOrNeeded) {
  EXPECT_DIFFER("-v .", "--private-root -v .", "stat $KEY", "ENOENT");
  EXPECT_DIFFER("--private-root --system-ro", "--private-root", "stat /etc/passwd", "ENOENT");
  EXPECT_DIFFER("--private-root --rw .", "--private-root -v .", "chmod note", "EROFS");
  EXPECT_DIFFER("--readonly-root", "--private-root", "stat /../../$KEY", "ENOENT");
  EXPECT_DENIED("sbx --private-root probe write /dev/null; sbx --private-root probe mkdir /new", "ok\nEROFS");
}

TEST_F(Views, StageTwoRunsWithoutProc) {
  EXPECT_DENIED("sbx --private-root -p 'stdio rpath' probe jit; sbx --hide /proc -p 'stdio rpath' probe jit",
                "EACCES\nEACCES");
}

TEST_F(Views, APrivateDevIsSmallAndUsable) {
  EXPECT_PRINTS("sbx --private-dev --system-ro ls /dev /dev/pts /dev/shm | xargs",
                "/dev: fd full null ptmx pts random shm stderr stdin stdout tty urandom zero /dev/pts: ptmx /dev/shm:");
  EXPECT_DIFFER("--private-dev -v .", "-v .", "terminal", "EACCES");
  EXPECT_PRINTS("sbx --private-dev -v . probe create /dev/shm/sbx-test && sbx --private-dev ls /dev/shm", "ok");
  EXPECT_TRUE(Terminal(invocation("sbx --private-dev tty")).shows("/dev/console"));
}

TEST_F(Views, AGrantThatAViewWidensDrawsAWarning) {
  set("TMPDIR", top_.path());
  const Outcome outcome = sh("sbx --private-tmp -v rw:. probe idle");
  EXPECT_ENDS(outcome, 0, "ok");
  EXPECT_NE(outcome.err.find("gets rwc, not just rw"), std::string::npos) << outcome;
}

TEST_F(Views, IdsStayTheSameAndNoCapabilityComesWithTheNamespace) {
  EXPECT_PRINTS("sbx --private-tmp sh -c 'id -u; id -g'", output_of("id -u; id -g"));
  EXPECT_PRINTS("sbx --private-tmp grep -c -e 'CapPrm:.0*$' -e 'CapEff:.0*$' /proc/self/status", "2");
}

TEST_F(Views, NoMountReachesTheHost) {
  const std::string before = output_of("cat /proc/self/mountinfo");
  EXPECT_WORKS("sbx --private-tmp --readonly-root -d . true");
  EXPECT_PRINTS("cat /proc/self/mountinfo", before);
}

TEST_F(Views, NoNetworkLeavesALoopbackOfItsOwn) {
  const TcpListener server;
  EXPECT_DIFFER("--system-ro", "--no-network", text_of("tcp {}", server.port), "ECONNREFUSED");
  EXPECT_PRINTS(text_of("sbx --no-network probe bind {}", server.port), "ok");
}

TEST_F(Views, RulesOnNetworkSettingsMeanTheSandboxesOwn) {
  const std::string sbx = "sbx --pid-ns --no-network ";
  EXPECT_PRINTS(sbx + "probe read /proc/sys/net/ipv4/ip_forward", "ok");
  EXPECT_DENIED(sbx + "--hide /proc/sys/net/ipv4 probe read /proc/sys/net/ipv4/ip_forward", "EACCES");
  EXPECT_PRINTS(
      "sbx --timeout 60 --no-network --private-root --system-ro -v /proc/sys/net/ipv4/conf ls /proc/sys/net/ipv4/conf",
      "all\ndefault\nlo");
}

TEST_F(Views, WithoutNamespacesTheFilterKeepsTheNetworkOut) {
  const Outcome outcome =
      sh("lacking namespaces sbx --no-network sh -c 'probe socket 2; probe socket 10; probe socket 1'");
  EXPECT_ENDS(outcome, 0, "EACCES\nEACCES\nok");
  EXPECT_EQ(outcome.err, "");
}

}  // namespace
}  // namespace sbx::testing
