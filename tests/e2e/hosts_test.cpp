// Hosts that lack a layer.
#include "support/end_to_end.hpp"

namespace sbx::testing {
namespace {

class Hosts : public EndToEnd {
 protected:
  void SetUp() override { REQUIRE(landlock()); }

  // As in a container, part of /proc is covered.
  static std::string with_masked_proc(const std::string& command) {
    return "unshare -Urm sh -c 'mount --bind /dev/null /proc/version && exec unshare -U --map-user=1000 "
           "--map-group=1000 " +
           command + "'";
  }
};

TEST_F(Hosts, HidingNeedsNoNamespaceUnlessItIsBeneathAWritableGrant) {
  for (const char* rules : {"--system-ro --rw . --hide ../vault", "--system-ro --ro .. --hide ../vault",
                            "--system-ro --ro .. --hide '../*/key'"}) {
    const Outcome outcome = sh(text_of("lacking namespaces sbx {} sh -c 'cat note $KEY 2>&-'", rules));
    EXPECT_ENDS(outcome, 1, "a note");
    EXPECT_EQ(outcome.err, "") << outcome;
  }
  EXPECT_REFUSES("lacking namespaces sbx --rw .. --hide ../vault echo ran", "vault", "namespaces");
  EXPECT_WORKS("lacking namespaces sbx describe --ro .. --hide ../vault | grep -q 'names may still be listed'");
}

TEST_F(Hosts, BestEffortLeavesAnAgentUsableAndGrantsNothingExtra) {
  write("../home/.ssh/id", kSecret);
  write("../home/other/file", kSecret);
  write("../home/.settings", "settings\n");
  set("TMPDIR", top_.directory("tmp"));
  write("../tmp/foreign", kSecret);
  EXPECT_PRINTS(
      "lacking namespaces sbx --best-effort --profile claude sh -c 'cat ~/.settings ~/.ssh/id ~/other/file "
      "../tmp/foreign $KEY; "
      "touch ~/f; cp note $(mktemp) && touch made' && ls ~ ../tmp . | grep -x -e f -e made -e 'sbx-.*'",
      "settings\nmade");
}

TEST_F(Hosts, BestEffortNamesEachRuleThatItDrops) {
  write("other", "");
  const Outcome outcome = sh("lacking namespaces sbx --best-effort --hide note --hide other true");
  EXPECT_TRUE(ends(outcome, 0, ""));
  for (const char* name : {"/note", "/other"}) EXPECT_NE(outcome.err.find(name), std::string::npos) << outcome;
}

TEST_F(Hosts, BestEffortNeverWritesTheOriginalInPlaceOfACopy) {
  REQUIRE(landlock(2));
  write("../home/file", "");
  write("../beside/file", "");
  for (const char* rules :
       {"--scratch .", "--cow .", "--rw .. --ro / --scratch .", "--rw . --rw ../beside --ro / --cow ."}) {
    EXPECT_PRINTS(text_of("lacking namespaces sbx --best-effort {} probe each read note write note unlink note "
                          "create new write ../beside/file",
                          rules),
                  "ok\nEACCES\nEACCES\nEACCES\nok");
  }
  for (const char* rules : {"--overlay-home", "--empty-home"}) {
    EXPECT_PRINTS(text_of("lacking namespaces sbx --best-effort {} probe each unlink ~/file write note", rules),
                  "EACCES\nok");
  }
  EXPECT_REFUSES("lacking namespaces lacking landlock sbx --best-effort --scratch . rm note", "in place of a copy");
}

TEST_F(Hosts, AFailureAfterUnshareIsRecognised) {
  EXPECT_REFUSES("lacking mounts sbx --profile untrusted echo ran", "namespaces are not available", "--best-effort");
}

TEST_F(Hosts, AProcThatCannotBeMountedAfreshIsRecognised) {
  REQUIRE(namespaces() + programs("unshare"));
  EXPECT_REFUSES(with_masked_proc("sbx --pid-ns echo ran"), "fresh /proc", "systempaths");
  EXPECT_ENDS(with_masked_proc("sbx --best-effort --profile untrusted cat note $KEY"), 1, "a note");
  EXPECT_PRINTS(with_masked_proc("sbx test") + " | grep failed | cut -c1-13", "pid namespace");
}

TEST_F(Hosts, BestEffortSaysThatProcIsMissingAndItsCureWorks) {
  REQUIRE(namespaces() + programs("unshare"));
  const Outcome outcome = sh(with_masked_proc("sbx --best-effort --profile untrusted test -e /proc/self"));
  EXPECT_TRUE(ends(outcome, 1, ""));
  EXPECT_NE(outcome.err.find("--ro /proc"), std::string::npos) << outcome;
  EXPECT_PRINTS(with_masked_proc("sbx --best-effort --profile untrusted --ro /proc cat /proc/self/comm"), "cat");
}

TEST_F(Hosts, TheLauncherRunsAloneInAnEmptyRoot) {
  REQUIRE(become_root() + programs("chroot"));
  EXPECT_PRINTS(
      "cp $PREFIX/bin/sbx-launch $PREFIX/bin/probe-static .; chroot . /sbx-launch --profile strict /probe-static read "
      "/note; "
      "chroot . /sbx-launch -v /note /probe-static read /note",
      "EPERM\nok");
}

}  // namespace
}  // namespace sbx::testing
