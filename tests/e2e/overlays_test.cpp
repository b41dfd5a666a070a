#include "support/end_to_end.hpp"

namespace sbx::testing {
namespace {

class Overlays : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(namespaces() + landlock());
    write("../home/diary", "old\n");
  }

  std::string said_at_a_launch() const {
    const Outcome outcome = sh("sbx --overlay-home true");
    EXPECT_ENDS(outcome, 0, "");
    return outcome.err;
  }

  // Runs a script as if a file system had been mounted on ~/deep/mnt before the user logged in.
  std::string with_mount_in_home(const std::string& script) {
    write("../home/deep/file", "deep\n");
    write("../home/side/file", "side\n");
    write("../inner.sh", script);
    top_.directory("home/deep/mnt");
    return "unshare -Urm sh -c 'mount -t tmpfs none ~/deep/mnt && echo mounted >~/deep/mnt/file && "
           "exec unshare -U --map-user=1000 --map-group=1000 sh ../inner.sh'";
  }
};

TEST_F(Overlays, TheHomeKeepsChangesAsideForEachWorkingDirectory) {
  EXPECT_PRINTS("sbx --overlay-home sh -c 'cat ~/diary; echo new >~/diary'", "old");
  EXPECT_PRINTS("sbx --overlay-home --system-ro cat ~/diary && cat ~/diary", "new\nold");
  EXPECT_PRINTS("cd ../vault; sbx --overlay-home cat ~/diary", "old");
  EXPECT_PRINTS("ls -A ~ ~/.local/state | grep -v /", ".local\ndiary\n\nsbx");
}

TEST_F(Overlays, TheStoreIsOutOfTheSandboxsReach) {
  EXPECT_DENIED("sbx --overlay-home probe list ~/.local/state/sbx", "ENOENT");
  EXPECT_DENIED("sbx --cow . probe list ~/.local/state/sbx", "EACCES");
}

TEST_F(Overlays, AnEmptyHomeIsThrownAway) {
  EXPECT_PRINTS(
      "sbx --empty-home --system-ro sh -c 'ls -A ~; echo a >~/f; cat ~/f' && sbx --empty-home ls ~ && ls -A ~",
      "a\ndiary");
}

TEST_F(Overlays, CowKeepsAndScratchDiscards) {
  EXPECT_PRINTS("sbx --scratch . sh -c 'rm note; touch a; ls' && sbx --scratch . ls && ls -A ~", "a\nnote\ndiary");
  EXPECT_PRINTS("sbx --cow . --system-ro sh -c 'rm note; touch a' && sbx --cow . ls && ls", "a\nnote");
}

TEST_F(Overlays, OnlyTheHomeSkipsSyncing) {
  EXPECT_PRINTS("sbx --overlay-home --cow . awk '/volatile/ { print $2 }' /proc/self/mounts", top_.at("home"));
}

TEST_F(Overlays, GrantsBeneathTheHomeAreRealButBeneathCowOnlyWritableIs) {
  ASSERT_WORKS("mkdir ~/project d");
  EXPECT_PRINTS(
      "sbx --overlay-home --rw ~/project probe create ~/project/a && sbx --empty-home -d ~/project touch "
      "~/project/b && ls ~/project",
      "ok\na\nb");
  EXPECT_PRINTS("sbx --scratch . --rw d probe create d/a && sbx --scratch . -d d touch d/b && ls d", "ok\nb");
  EXPECT_DIFFER("--overlay-home", "--overlay-home -v ~/project", "create ~/project/c", "EROFS");
  EXPECT_REFUSES("sbx --cow . -d . echo ran", "both");
}

TEST_F(Overlays, ABusyOverlayIsNeverMountedTwice) {
  const auto first = start("mkfifo gate; exec sbx --overlay-home sh -c 'echo first >~/diary; echo >up; read a <gate'");
  ASSERT_TRUE(eventually([&] { return exists("up"); }));
  const Outcome second = sh("sbx --overlay-home cat ~/diary");
  EXPECT_ENDS(second, 0, "old");
  EXPECT_NE(second.err.find("slot 2"), std::string::npos) << second;
  ASSERT_WORKS("echo >gate");
  EXPECT_ENDS(first->finish(), 0, "");
  EXPECT_PRINTS("sbx --overlay-home cat ~/diary", "first");
}

TEST_F(Overlays, ADaemonThatStaysKeepsTheLock) {
  const auto launcher = start("mkfifo gate; sbx --overlay-home sh -c 'read a <gate &'");
  EXPECT_ENDS(launcher->finish(), 0, "");
  EXPECT_NE(said_at_a_launch().find("slot 2"), std::string::npos);
  ASSERT_WORKS("echo >gate");
  EXPECT_TRUE(eventually([&] { return said_at_a_launch().empty(); }));
}

TEST_F(Overlays, AKilledLaunchLeavesTheOverlayUsable) {
  const auto launcher = start("exec sbx --overlay-home --pid-ns sh -c 'echo new >~/diary; echo >up; sleep 100'");
  ASSERT_TRUE(eventually([&] { return exists("up"); }));
  launcher->signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return output_of("sbx --overlay-home cat ~/diary") == "new"; }));
}

TEST_F(Overlays, AnOddOrLinkedHomeWorks) {
  write("../a,b:c\\d e/diary", "odd\n");
  set("HOME", top_.link("link", "a,b:c\\d e"));
  EXPECT_PRINTS("sbx --overlay-home --private-root --system-ro sh -c 'echo more >>~/diary; cat ~/diary' && cat ~/diary",
                "odd\nmore\nodd");
}

TEST_F(Overlays, AHomeWithMountsInItWorks) {
  REQUIRE(programs("unshare"));
  write("../home/side/key", kSecret);
  EXPECT_PRINTS(with_mount_in_home(R"(
      all="diary side/file deep/file deep/mnt/file"
      sbx --overlay-home sh -ec "cd; for f in $all; do echo + >>\$f; done; touch new"
      sbx --overlay-home --mask side/key sh -c "cd; cat side/key $all new | xargs"
      cd; cat $all | xargs; ls | xargs)"),
                "old + side + deep + mounted +\nold side deep mounted\ndeep diary side");
  EXPECT_PRINTS("sbx --overlay-home cat ~/side/file", "side\n+");
}

TEST_F(Overlays, HidingLastsWhenTheHostReplacesTheFile) {
  write("../home/.token", kSecret);
  EXPECT_PRINTS(
      "mkfifo in out; sbx --overlay-home --mask .token --mask .later sh -c 'echo >out; read a <in; "
      "cat ~/.token ~/.later; echo mine >~/.token; cat ~/.token' & "
      "read a <out; cp $KEY ~/.later; cp $KEY ~/t; mv ~/t ~/.token; echo >in; wait $!",
      "mine");
  EXPECT_PRINTS("sbx --overlay-home --mask .token cat ~/.token", "mine");
}

TEST_F(Overlays, ACopyFromBeforeItWasHiddenIsHiddenToo) {
  write("../home/.keys/key", kSecret);
  ASSERT_WORKS("sbx --overlay-home touch ~/.keys/key");
  EXPECT_DIFFER("--overlay-home", "--overlay-home --mask .keys", "read ~/.keys/key", "EACCES");
}

TEST_F(Overlays, SoIsWhatARunWithoutTheRuleLeftThere) {
  write(".env", kSecret);
  ASSERT_WORKS("sbx --cow . sh -c 'cp .env a.pem; cp .env new; cp .env t; mv t .env'");
  EXPECT_ENDS("sbx --cow . --hide .env --hide '*.pem' --hide 'new?' cat .env a.pem new note", 1, "a note");
}

TEST_F(Overlays, ProgramsThatExistOnlyThereAreFound) {
  ASSERT_WORKS(
      "cp $PREFIX/bin/probe-static tool; cp tool gone; sbx --cow . sh -c 'cp $PREFIX/bin/probe tool; ln -s tool link; "
      "rm gone'");
  EXPECT_DENIED("sbx --cow . -p 'stdio rpath' ./link jit", "EACCES");
  EXPECT_ENDS("sbx --cow . ./gone idle", 127, "");
}

TEST_F(Overlays, NoGrantInsideACopyReachesTheHost) {
  ASSERT_WORKS("mkdir -p a/w");
  EXPECT_REFUSES("sbx --scratch . --ro a --rw a/w probe idle", "a/w");
  EXPECT_REFUSES("sbx --scratch . --hide a --rw a/w probe idle", "a/w");
  EXPECT_PRINTS("sbx --scratch . --rw new/deep probe create new/deep/f && ls", "ok\na\nnote");
}

TEST_F(Overlays, ADaemonThatOutlivesItsInitStillHoldsTheSlot) {
  REQUIRE(programs("setsid"));
  const auto launcher =
      start("mkfifo gate; exec sbx --overlay-home sh -c 'setsid sh -c \"echo >up; read a <gate\" & wait'");
  ASSERT_TRUE(eventually([&] { return exists("up"); }));
  kill(-launcher->pid(), SIGKILL);
  EXPECT_ENDS(launcher->finish(), -SIGKILL, "");
  ASSERT_WORKS("sleep 0.1");
  EXPECT_NE(said_at_a_launch().find("slot 2"), std::string::npos);
  ASSERT_WORKS("echo >gate");
  EXPECT_TRUE(eventually([&] { return said_at_a_launch().empty(); }));
}

TEST_F(Overlays, ALinkLeftInAnOverlayCannotRedirectAMount) {
  ASSERT_WORKS("mkdir ~/d; sbx --overlay-home sh -c 'rmdir ~/d; ln -s /etc ~/d'");
  EXPECT_REFUSES("sbx --overlay-home --rw ~/d probe idle", "/d");
}

}  // namespace
}  // namespace sbx::testing
