// The store follows projects, and can be seen and tidied.
#include "support/end_to_end.hpp"
#include "support/terminal.hpp"

namespace sbx::testing {
namespace {

class Store : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(namespaces());
    // Asked of the file system itself. Elsewhere overlays belong to the path.
    if (sh("stat -fc %T . | grep -qE '^(ext|xfs|btrfs|f2fs|zfs|bcachefs|tmpfs)' && [ $(stat -c %W .) != 0 ]").status !=
        0)
      GTEST_SKIP() << "needs a file system with stable inodes and birth times";
    ASSERT_WORKS("mkdir -p p/sub; echo old >p/file");
  }

  // One member of each overlay.
  std::string listed(std::string_view key) const {
    return output_of(text_of("sbx store list --json | sed -n 's/^ *\"{}\": //p' | tr -d , | xargs", key));
  }
};

TEST_F(Store, ChangesFollowARenamedProjectAndNoNewOneInheritsThem) {
  ASSERT_WORKS(
      "cd p; sbx --overlay-home --cow . --cow sub sh -c 'echo new >file; touch sub/a ~/b'; cd ..; mv p q; mkdir p");
  const Outcome fresh = sh("cd p; sbx --overlay-home --cow . ls . ~/b");
  EXPECT_TRUE(ends(fresh, 2, ".:"));
  EXPECT_NE(fresh.err.find("is a new directory"), std::string::npos) << fresh;
  EXPECT_PRINTS("cd q; sbx --overlay-home --cow . --cow sub sh -c 'cat file sub/a ~/b; touch more' 2>&1", "new");
  EXPECT_PRINTS("mv q r; cd r; sbx changes apply . && cat file sub/a more; ls ../p", "new");
}

TEST_F(Store, WhatWasHiddenIsStillKnownAfterARename) {
  ASSERT_WORKS("cd p; sbx --cow . --hide file sh -c 'echo fake >file'; cd ..; mv p q");
  EXPECT_PRINTS("cd q; sbx --cow . --hide file cat file", "fake");
  EXPECT_REFUSES("mv q r; cd r; sbx changes apply", "file", "hidden");
  EXPECT_EQ(read("r/file"), "old\n");
}

TEST_F(Store, ARuleForTheProjectsOtherPathNeverCountsAsHavingHidden) {
  write("p/.env", kSecret);
  ASSERT_WORKS("cd p; sbx --cow . --hide \"$PWD/.env?\" true; cd ..; mv p q");
  ASSERT_WORKS("cd q; sbx --cow . --hide \"$TOP/work/p/.env?\" --hide \"$TOP/work/r/.env?\" sed -i s/x/x/ .env");
  EXPECT_DENIED("cp -a ~/.local ../state; cd q; sbx --cow . --hide .env probe read .env", "EACCES");
  EXPECT_DENIED("mv q r; cd r; XDG_STATE_HOME=$TOP/state/state sbx --cow . --hide .env probe read .env", "EACCES");
}

TEST_F(Store, AnOverlayAboveTheProjectFollowsToo) {
  ASSERT_WORKS("cd p/sub; sbx --cow .. touch ../a; cd ../..; mv p q; mkdir p");
  EXPECT_PRINTS("cd q/sub; sbx --cow .. ls ../a 2>&1 && sbx changes apply && ls ../a ../../p | xargs",
                "../a\n../a ../../p:");
}

TEST_F(Store, ANewDirectoryAtAnOutsideTargetsPathGetsNoneOfItsChanges) {
  ASSERT_WORKS("mkdir lib; cd p; sbx --cow ../lib touch ../lib/a; cd ..; mv lib old; mkdir lib");
  const Outcome fresh = sh("cd p; sbx --cow ../lib ls ../lib && sbx changes apply && ls ../lib");
  EXPECT_TRUE(ends(fresh, 0, ""));
  EXPECT_NE(fresh.err.find("lib is a new directory"), std::string::npos) << fresh;
  EXPECT_EQ(fresh.err.find("in use"), std::string::npos) << fresh;
  EXPECT_PRINTS("rmdir lib; mv old lib; cd p; sbx changes apply && ls ../lib", "a");
}

TEST_F(Store, TheCommandsSayThatADirectoryIsNew) {
  ASSERT_WORKS("cd p; sbx --cow . touch a; cd ..; mv p q; cp -a q p");
  EXPECT_PRINTS("cd p; sbx changes list 2>&1 | grep -c 'is a new directory'", "1");
}

TEST_F(Store, TheCommandsNeverLeaveARepository) {
  ASSERT_WORKS("cd p; sbx --cow . touch a; mkdir -p sub/.git sub/deep");
  EXPECT_PRINTS("cd p/sub/deep; sbx changes discard; cd ../..; sbx changes list", "added    a");
}

TEST_F(Store, PruneSparesAProjectThatTurnsUp) {
  ASSERT_WORKS("cd p; sbx --cow . touch a; cd ..; mv p q");
  EXPECT_PRINTS("cd q/sub; sbx store prune --force", "Removed 0 overlays");
  ASSERT_WORKS("mv q r");
  Terminal terminal(invocation("sbx store prune --force"));
  ASSERT_TRUE(terminal.shows("[y/N]"));
  ASSERT_WORKS("cd r; sbx changes list");
  terminal.type("y\n");
  ASSERT_TRUE(terminal.shows("Removed 0"));
  EXPECT_EQ(listed("changes"), "1");
}

TEST_F(Store, ARefusedLaunchLeavesNoOverlayAndTakesNone) {
  const std::string refused = "cd p; sbx --cow . --hide ./absent true";
  EXPECT_REFUSES(refused, "absent");
  EXPECT_PRINTS("find ~/.local/state/sbx/overlays -mindepth 1 2>&-; true", "");
  ASSERT_WORKS("cd p; sbx --cow . sh -c 'echo new >file'");
  EXPECT_REFUSES(refused, "absent");
  EXPECT_PRINTS("cd p; sbx --cow . cat file", "new");
}

TEST_F(Store, TheCommandsWorkFromASubdirectory) {
  ASSERT_WORKS("cd p; sbx --cow . sh -c 'echo new >file; touch sub/a'");
  EXPECT_PRINTS("cd p/sub; sbx changes list | xargs", "changed ../file added a");
  EXPECT_PRINTS("cd p/sub; sbx changes diff | grep -e '^diff' -e '^. +new'", "# +new\ndiff --git a/a b/a");
  EXPECT_PRINTS("cd p/sub; sbx changes apply . && ls && sbx changes discard && cat ../file && sbx changes list",
                "a\nold");
}

TEST_F(Store, FromAboveTheCommandsPointToAProject) {
  EXPECT_PRINTS("(cd p/sub; sbx --cow .. touch ../a); cd p; sbx changes list 2>&1 | grep -c 'launches in sub have'",
                "1");
}

TEST_F(Store, ALaunchInTheHomeIsNoProjectForWhatLiesBeneath) {
  ASSERT_WORKS("cd ~; mkdir a b; sbx --cow a touch a/pending");
  EXPECT_PRINTS("cd ~/b; sbx changes discard; cd ..; sbx changes list", "added    a/pending");
}

TEST_F(Store, ADeletedOriginalStopsNoOtherOverlay) {
  ASSERT_WORKS("cd p; mkdir gone; sbx --cow sub --cow gone touch sub/a gone/b; rmdir gone");
  const Outcome outcome = sh("cd p; sbx changes apply && ls sub");
  EXPECT_TRUE(ends(outcome, 0, "a"));
  EXPECT_NE(outcome.err.find("gone is gone"), std::string::npos) << outcome;
  EXPECT_PRINTS("cd p; sbx store prune; mkdir gone; sbx changes list; rmdir gone",
                "Removed 1 overlay\nadded    gone/b");
  EXPECT_PRINTS(
      "cd p; sbx changes discard gone; sbx changes list 2>&1; sbx store prune >&2; ls ~/.local/state/sbx/overlays", "");
}

TEST_F(Store, ALaunchSaysThatItIgnoresPendingChanges) {
  ASSERT_WORKS("cd p; sbx --profile claude touch ~/own; sbx --cow . touch file");
  EXPECT_PRINTS("cd p; sbx --profile untrusted true 2>&1", "");
  ASSERT_WORKS("cd p; sbx --cow . touch pending");
  EXPECT_PRINTS("cd p; sbx --profile claude true 2>&1 | grep -c -e \"--cow $PWD\"", "1");
  EXPECT_PRINTS("cd p; sbx --profile claude --cow . true 2>&1", "");
}

TEST_F(Store, ListsEveryOverlayWithItsProjectSizeAndChanges) {
  EXPECT_PRINTS("sbx store list; sbx store list --json | tr -d ' \n'", "[]");
  ASSERT_WORKS(
      "sbx --overlay-home true; cd p; sbx --cow . sh -c 'rm file; mkdir d; head -c 3000000 /dev/urandom >d/big'");
  EXPECT_EQ(listed("project"), top_.at("work") + ' ' + at("p"));
  EXPECT_EQ(listed("changes"), "0 2");
  EXPECT_PRINTS("sbx store list | tail -1 | awk '{ print $1, $2, $5, $7, $8, $9 }'", "2 MiB 2 overlay of .");
  ASSERT_WORKS("mv p q; mkdir p");
  EXPECT_EQ(listed("found"), "true false");
  ASSERT_WORKS("cd q; sbx changes list");
  EXPECT_EQ(listed("project"), top_.at("work") + ' ' + at("q"));
  EXPECT_EQ(listed("found"), "true true");
}

TEST_F(Store, PruneKeepsAllWorkUnlessItsProjectIsLostAndItIsForced) {
  ASSERT_WORKS(
      "mkdir empty lost deleting; touch deleting/a; (cd empty; sbx --cow . true); (cd p; sbx --cow . touch a); "
      "(cd lost; sbx --cow . touch a); (cd deleting; sbx --cow . rm a); rm -r lost deleting");
  EXPECT_PRINTS("sbx store prune | head -1", "Removed 1 overlay; kept 2 with changes whose project is not found");
  EXPECT_PRINTS("sbx store prune --force | grep -c -e 'lost (not found)' -e 'Removed 2'", "2");
  EXPECT_EQ(listed("project"), at("p"));
  EXPECT_PRINTS("ls ~/.local/state/sbx/overlays | wc -l", "1");
}

TEST_F(Store, OnATerminalPruneAsksFirst) {
  ASSERT_WORKS("cd p; sbx --cow . touch a; cd ..; mv p q");
  for (const char* answer : {"n\n", "y\n"}) {
    EXPECT_EQ(listed("changes"), "1");
    Terminal terminal(invocation("sbx store prune --force; echo status $?"));
    ASSERT_TRUE(terminal.shows("[y/N]"));
    terminal.type(answer);
    ASSERT_TRUE(terminal.shows(answer[0] == 'y' ? "status 0" : "status 1"));
  }
  EXPECT_EQ(listed("changes"), "");
}

TEST_F(Store, PruneSparesWhatIsInUseOrCannotBeRead) {
  const auto user = start("cd p; exec sbx --cow . sh -c 'echo >../up; sleep 100'");
  ASSERT_TRUE(eventually([&] { return exists("up"); }));
  EXPECT_PRINTS("sbx store prune", "Removed 0 overlays; kept 1 in use");
  ASSERT_WORKS("cd ~/.local/state/sbx/overlays; mkdir -p newer/a.1/other; printf 'sbx-overlay 2' >newer/a.1/label");
  EXPECT_ENDS("sbx store prune --force", 125, "Removed 0 overlays; kept 1 in use");
  EXPECT_WORKS("test -d ~/.local/state/sbx/overlays/newer/a.1/other");
}

TEST_F(Store, NamesCannotDriveTheTerminal) {
  ASSERT_WORKS(R"sh(d=$(printf 'a\033[2J'); mkdir "$d"; cd "$d"; sbx --cow . true)sh");
  EXPECT_EQ(output_of("sbx store list; sbx store list --json").find('\033'), std::string::npos);
  EXPECT_WORKS(R"sh(sbx store list | grep -qF 'a\x1b[2J')sh");
}

}  // namespace
}  // namespace sbx::testing
