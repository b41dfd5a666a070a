#include "support/end_to_end.hpp"
#include "support/terminal.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

class Changes : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(namespaces());
    for (const char* name :
         {"gone", "same", "tree/a", "tree/deep/b", "swap/old", "swap/kept", "to-dir", "to-file/a", "tool"})
      write(name, "text\n");
  }

  // The same script, run on a copy, gives the tree to expect.
  void change(const std::string& script) {
    write("../script", script);
    ASSERT_WORKS("cp -a . ../expected && (cd ../expected && sh -e ../script) && sbx --cow . sh -e ../script");
  }

  Verdict is_as_expected() const {
    const std::string listing = "find . -mindepth 1 -printf '%p %y %m %l\\n' | sort; find . -type f | sort | xargs cat";
    return prints(listing, output_of("cd ../expected; " + listing));
  }

  static constexpr const char* kEverything =
      "echo more >>note; rm gone; touch same; rm -r tree swap; mkdir swap; echo text >swap/kept; printf new >swap/new\n"
      "rm to-dir; mkdir to-dir; echo in >to-dir/f; rm -r to-file; ln -s note to-file; chmod 755 tool";
};

TEST_F(Changes, ListsOnlyWhatDiffers) {
  change(kEverything);
  EXPECT_PRINTS("sbx changes list | xargs",
                "deleted gone changed note added swap/new deleted swap/old deleted to-dir added to-dir/f "
                "deleted to-file/a added to-file changed tool deleted tree/a deleted tree/deep/b");
  EXPECT_PRINTS("sbx changes list --json swap | grep -c '\"change\"'", "2");
  EXPECT_PRINTS("cd ../vault; sbx changes list", "");
}

TEST_F(Changes, GitAppliesTheDiff) {
  REQUIRE(programs("git"));
  change(std::string(kEverything) + "; printf 'a\\r\\n\\tb' >'odd \"name'; : >empty");
  ASSERT_WORKS("sbx changes diff >../patch && git apply ../patch");
  EXPECT_PRINTS("diff -r . ../expected && test -x tool && echo equal", "equal");
}

TEST_F(Changes, BinariesAreNamedAndControlCharactersEscaped) {
  change(R"sh(printf 'a\0b' >binary; printf 'a\033[2J\n' >escape; echo >"$(printf 'n\033[2J')")sh");
  const std::string shown = output_of("sbx changes list && sbx changes list --json && sbx changes diff");
  EXPECT_EQ(shown.find('\033'), std::string::npos);
  for (const char* part : {"Binary files /dev/null and b/binary differ", "# +a\\x1b[2J", "n\\x1b[2J"})
    EXPECT_NE(shown.find(part), std::string::npos) << shown;
}

TEST_F(Changes, ApplyingMakesTheTreeWhatTheSandboxSaw) {
  change(std::string(kEverything) + "; mkdir closed; echo a >closed/f; chmod 555 closed; mkfifo pipe; mv same moved");
  ASSERT_WORKS("sbx changes apply");
  EXPECT_TRUE(is_as_expected());
  EXPECT_PRINTS("sbx changes list && echo later >note && sbx --cow . cat note", "later");
}

TEST_F(Changes, PathsCanBeAppliedAndDiscardedOneByOne) {
  change(kEverything);
  EXPECT_PRINTS(
      "sbx changes apply note to-dir/f swap/new && sbx changes discard gone tree to-file tool && sbx changes list",
      "deleted  swap/old");
  EXPECT_PRINTS("sbx --cow . sh -c 'echo again >>note' && sbx changes apply note && cat note to-dir/f gone",
                "a note\nmore\nagain\nin\ntext");
  EXPECT_REFUSES("sbx changes discard swap/old", "swap", "as a whole");
  EXPECT_PRINTS("sbx changes discard && sbx changes list && sbx --cow . ls swap | xargs", "kept new old");
}

TEST_F(Changes, ANewerOriginalIsNeverOverwrittenUnasked) {
  change("sleep 0.03; echo more | tee -a note tool; rm -r tree; echo theirs >new");
  ASSERT_WORKS("echo mine | tee note new tree/later; rm tool");
  EXPECT_REFUSES("sbx changes apply", "note:", "new:", "tree/later:", "tool:", "--force");
  EXPECT_PRINTS("cat note tree/a", "mine\ntext");
  ASSERT_WORKS("sbx changes apply --force");
  EXPECT_TRUE(is_as_expected());
}

TEST_F(Changes, NorIsOneThatWasMovedIntoPlace) {
  change("sleep 0.03; rm -r tree; mkdir made; echo theirs >made/old");
  EXPECT_REFUSES("rm -r tree; mv to-file tree; mv swap made; sbx changes apply", "tree:", "made/old:");
}

TEST_F(Changes, NorAfterAPartialApplyOrASwapOfDirectories) {
  ASSERT_WORKS("mkdir mine other; echo mine | tee mine/x other/kept");
  change("sleep 0.03; rm -r tree; echo theirs >swap/kept; touch new swap/new; sleep 0.01");
  ASSERT_WORKS("mv mine tree; mv swap swap.old; mv other swap; sbx changes apply new");
  EXPECT_REFUSES("sbx changes apply", "tree/mine:", "swap/kept:");
  EXPECT_REFUSES("sbx changes apply swap/new", "swap/new:", "moved");
}

TEST_F(Changes, AnEditThatTheWritingRunSawIsNoConflict) {
  const std::string edit = "sleep 0.01; echo mine | tee -a note tree/a same >&2; sleep 0.01; ";
  ASSERT_WORKS("sbx --cow . sh -c 'echo theirs >same'; " + edit +
               "sbx --cow . sed -i s/mine/both/ note tree/a same; sbx --cow . true");
  EXPECT_REFUSES("sbx changes apply", "same: the original has changed");
  EXPECT_PRINTS("sbx changes discard same && sbx changes apply && tail -qn1 note tree/a same", "both\nboth\nmine");
}

TEST_F(Changes, ADirectoryBecomesARepositoryOnlyByForce) {
  change("mkdir tree/objects tree/refs; touch tree/config .sbx-apply");
  ASSERT_WORKS("sbx changes apply && ls .sbx-apply && sbx --cow . touch tree/HEAD");
  EXPECT_REFUSES("sbx changes apply", "tree/HEAD", "git repository");
  EXPECT_WORKS("sbx changes apply --force && ls tree/HEAD");
}

TEST_F(Changes, AMistypedPathIsNamed) {
  change("echo >>note");
  EXPECT_REFUSES("sbx changes discard ''", "empty");
  EXPECT_PRINTS("sbx changes discard not 2>&1 | grep -c 'there is no not'; sbx changes list", "1\nchanged  note");
}

TEST_F(Changes, AReadOnlyDirectoryIsNoObstacle) {
  ASSERT_WORKS("chmod 555 tree swap");
  change("echo more >>tree/a; chmod u+w swap; rm -r swap");
  ASSERT_WORKS("sbx changes apply");
  EXPECT_TRUE(is_as_expected());
}

TEST_F(Changes, TwoSlotsThatCollideAreRefused) {
  ASSERT_WORKS(
      "mkfifo ../gate; sbx --cow . sh -c 'echo >tree/new; echo >../gate; read a <../gate' & "
      "read a <../gate; sbx --cow . rm -r tree; echo >../gate; wait");
  EXPECT_REFUSES("sbx changes apply", "--slot");
  EXPECT_PRINTS("sbx changes apply --slot 1 && ls tree | xargs", "a deep new");
}

TEST_F(Changes, NorIsOneThatTheSandboxCouldNotSee) {
  write("../home/.keys/key", "mine");
  ASSERT_WORKS("sbx --overlay-home --mask .keys/key sh -c 'rm -r ~/.keys ~/.local; echo a >~/new'");
  EXPECT_REFUSES("sbx changes apply", "~/.keys/key", "hidden");
  EXPECT_PRINTS("sbx changes apply ~/new && cat ~/new", "a");
}

TEST_F(Changes, NoLinkIsFollowedOutAndNoSetuidBitSurvives) {
  change("sleep 0.03; echo evil >tree/key; rm tree/a; chmod 6755 tool; ln -s $KEY link");
  ASSERT_WORKS("rm -r tree; ln -s ../vault tree; sbx changes apply --force");
  EXPECT_PRINTS("ls ../vault; cat tree/key; stat -c %a tool", "key\nevil\n755");
  ASSERT_WORKS("sbx --cow . ln -s ../vault v");
  EXPECT_REFUSES("sbx changes discard v/key", "as a whole");
  EXPECT_WORKS("sbx changes discard && test -e $KEY");
}

TEST_F(Changes, AnOverlayInUseIsRefused) {
  const auto user = start("exec sbx --cow . sh -c 'echo a >f; echo >../up; sleep 100'");
  ASSERT_TRUE(eventually([&] { return exists("../up"); }));
  EXPECT_PRINTS("sbx changes list", "added    f");
  EXPECT_REFUSES("sbx changes apply", "in use");
  EXPECT_REFUSES("sbx changes discard", "in use");
}

TEST_F(Changes, HoweverTheHiddenFileWasNamedAndWhicheverRunHidIt) {
  ASSERT_WORKS("ln -s tree alias; ln -s same link");
  for (const auto& [rule, file] : {std::pair("alias/a", "tree/a"),
                                   {"link", "same"},
                                   {"link", "link"},
                                   {"'*/deep'", "tree/deep/b"},
                                   {"swap/../tool", "tool"}}) {
    ASSERT_WORKS(
        text_of("sbx --cow . touch first && sbx --cow . --hide {0} sh -c 'mkdir -p tree/deep; echo fake >{1}' && sbx "
                "--cow . true",
                rule, file));
    EXPECT_REFUSES("sbx changes apply", text_of("{}: the original was hidden", file));
    EXPECT_PRINTS(text_of("sbx changes apply --force && cat {0} && sbx undo && cat {0}", file), "fake\ntext");
  }
  EXPECT_PRINTS("sbx --cow . sh -c 'echo seen >tool' && sbx changes apply && cat tool", "seen");
}

TEST_F(Changes, TimesHolesAndModesAreKept) {
  ASSERT_WORKS("chmod 555 tree; chmod 755 .");
  change(
      "mkdir d; ln -s note d/l; truncate -s 1G d/sparse; echo >>d/sparse; echo >>note; touch -hd 2001-02-03 d/* d "
      "note\n"
      "chmod 755 tree; chmod 700 swap; chmod 750 .");
  EXPECT_PRINTS(
      "sbx changes apply && find d note -printf '%TF\\n' | uniq; du -m d | cut -f1; stat -c %a tree swap . | xargs",
      "2001-02-03\n1\n755 700 750");
}

TEST_F(Changes, NoAttributeOrSecondNameComesAlong) {
  REQUIRE(programs("python3"));
  change(
      "echo >>note; touch marked one; ln one two; python3 -c 'import os; os.setxattr(\"marked\", \"user.a\", b\"b\")'");
  EXPECT_PRINTS(
      "sbx changes apply && stat -c %h note marked one two | uniq && "
      "python3 -c 'import os; print(os.listxattr(\"marked\") + os.listxattr(\"note\"))'",
      "1\n[]");
}

TEST_F(Changes, AFileThatIsStillOpenOrWouldInheritAnAclIsCopied) {
  REQUIRE(programs("python3"));
  change("touch tree/new held");
  // The owner may do all, and so may one more group.
  ASSERT_WORKS(R"sh(python3 -c 'import os, struct; os.setxattr("tree", "system.posix_acl_default", struct.pack(
      "<I" + "HHi" * 5, 2, 1, 7, -1, 4, 5, -1, 8, 7, 4242, 16, 7, -1, 32, 0, -1))'; touch tree)sh");
  EXPECT_PRINTS(
      "exec 3>>$(echo ~/.local/state/sbx/overlays/*/*/upper/held); sbx changes apply && echo late >&3 && cat held && "
      "ls -l tree/new | cut -c11",
      "+");
}

TEST_F(Changes, AfterAnApplyNoCopyHidesTheHostsFile) {
  const std::string look = " && echo later | tee same tree/a >&2 && sbx --cow . cat same tree/a";
  EXPECT_PRINTS("sbx --cow . touch same tree/a && sbx changes apply" + look, "later\nlater");
  EXPECT_PRINTS(
      "sbx --cow . touch same tree/a tree/b other && sbx changes apply tree/b" + replace_all(look, "later", "last"),
      "last\nlast");
  EXPECT_PRINTS("sbx changes list", "added    other");
}

TEST_F(Changes, TwoOverlaysThatCollideCanBeChosenAsAdvised) {
  ASSERT_WORKS("sbx --cow . sh -c 'echo outer >tree/a' && sbx --cow tree sh -c 'echo inner >tree/a'");
  EXPECT_REFUSES("sbx changes apply", "tree/a", "--overlay . or --overlay tree");
  EXPECT_PRINTS("sbx changes discard --overlay . && sbx changes apply && cat tree/a", "inner");
}

TEST_F(Changes, TheHomeIsNamedAndOnATerminalAskedAbout) {
  for (const std::string verb : {"apply", "discard"}) {
    ASSERT_WORKS(text_of("sbx --overlay-home --cow . touch {0} ~/.{0}", verb));
    Terminal terminal(invocation("sbx changes " + verb + "; sbx changes list"));
    ASSERT_TRUE(terminal.shows("~/." + verb + "? [y/N]"));
    terminal.type("n\n");
    ASSERT_TRUE(terminal.shows("1 file in " + top_.at("work")));
    ASSERT_TRUE(terminal.shows("added    ~/." + verb));
    EXPECT_PRINTS("sbx changes " + verb + " 2>&1 | grep -c '1 file in your home'; sbx changes list", "1");
  }
  EXPECT_PRINTS("ls -A ~ | xargs", ".apply .local");
}

}  // namespace
}  // namespace sbx::testing
