// What is hidden or read-only stays so while the host changes it.
#include "support/end_to_end.hpp"

namespace sbx::testing {
namespace {

class Covers : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(namespaces() + landlock());
    set("SBX", "sbx --profile claude --ro " + output_of("echo $PREFIX"));
  }

  // Runs `change` on the host while the sandbox runs, and then `after` inside, as soon as `is_back` succeeds there.
  // It is done twice: at once, and when the watch has begun.
  void expect_inside(const std::string& options, const std::string& reset, const std::string& change,
                     const std::string& is_back, const std::string& after, std::string_view expected) {
    write("inside.sh", text_of("touch up; until [ -e go ]; do sleep 0.01; done\n"
                               "n=0; until {}; do sleep 0.05; [ $((n += 1)) = 400 ] && exit 1; done\n{}\nexit 0",
                               is_back, after));
    for (const char* pause : {"0", "0.5"}) {
      EXPECT_PRINTS(text_of("rm -f up go; {}; $SBX {} sh inside.sh & "
                            "until [ -e up ] || ! kill -0 $!; do sleep 0.01; done; sleep {}; {}; touch go; wait $!",
                            reset, options, pause, change),
                    expected);
    }
  }
};

TEST_F(Covers, AHiddenFileThatIsReplacedIsCoveredAgain) {
  for (const char* change : {"sed -i s/a/b/ .env", "mv .env .env~; cp $KEY .env", "rm .env; sleep 0.2; cp $KEY .env",
                             "sed -i s/a/b/ .env; sleep 0.2; sed -i s/a/b/ .env"}) {
    expect_inside("--hide .env", "cp $KEY .env", change, "[ -c .env ]", "probe read .env; probe unlink .env",
                  "EACCES\nEBUSY");
  }
}

TEST_F(Covers, AReadOnlyFileThatIsReplacedShowsTheNewContent) {
  expect_inside("", "mkdir -p .git; echo old >.git/config.worktree", "sed -i s/old/new/ .git/config.worktree",
                "[ $(probe write .git/config.worktree) = EROFS ]",
                "cat .git/config.worktree; probe create .git/index; rm .git/index", "new\nok");
}

TEST_F(Covers, AReplacedParentIsCoveredAndPinnedAgain) {
  expect_inside("--hide a/keys", "rm -rf a; mkdir -p a/keys",
                "rm -r a; sleep 0.1; mkdir -p b/keys; cp $KEY b/keys; mv b a",
                "[ ! -e a/keys/key ] && [ $(stat -c %a a/keys) = 0 ] && grep -q /work/a' ' /proc/self/mountinfo",
                "probe rename a c", "EBUSY");
}

TEST_F(Covers, AHiddenPathThatAppearsIsCoveredAndNamed) {
  write("inside.sh", "touch up; until [ -c late/key ]; do sleep 0.02; done; probe read late/key");
  const Outcome outcome =
      sh("$SBX --timeout 60 --hide 'late/key?' sh inside.sh & until [ -e up ]; do sleep 0.01; done; sleep 0.2; "
         "mkdir late; cp $KEY late; wait $!");
  EXPECT_TRUE(ends(outcome, 1, "EACCES"));
  EXPECT_NE(outcome.err.find("late/key has appeared, and is now hidden"), std::string::npos) << outcome;
}

TEST_F(Covers, ACredentialThatAppearsWithItsParentsNeverShows) {
  expect_inside("", "rm -rf ~/.cache", "mkdir -p ~/.cache/huggingface; cp $KEY ~/.cache/huggingface/token", "true",
                "probe read ~/.cache/huggingface/token; ls -A ~ | grep -x -e .cache -e .config; "
                "probe mkdir ~/.cache; rmdir ~/.cache",
                "ENOENT\nok");
}

TEST_F(Covers, AProjectThatAppearsInTheHomeIsHidden) {
  expect_inside("", "rm -rf ~/new ~/bin", "mkdir ~/bin ~/new; cp $KEY ~/new; cp note ~/bin",
                "[ $(stat -c %a ~/new) = 0 ]", "test -e ~/new/key || cat ~/bin/note", "a note");
}

TEST_F(Covers, AProjectIsHiddenEvenIfItsNameWasLookedUpBefore) {
  write("inside.sh",
        "test -e ~/new; touch up; n=0\n"
        "until grep -q /home/new' ' /proc/self/mountinfo; do sleep 0.05; [ $((n += 1)) = 400 ] && exit 1; done; true");
  EXPECT_WORKS("$SBX sh inside.sh & until [ -e up ]; do sleep 0.01; done; sleep 0.2; mkdir ~/new; wait $!");
}

TEST_F(Covers, WorkThatANewCoverHidesIsNamed) {
  write("inside.sh", "mkdir ~/new; touch up; until [ $(stat -c %a ~/new) = 0 ]; do sleep 0.02; done");
  const Outcome outcome =
      sh("$SBX --timeout 60 sh inside.sh & until [ -e up ]; do sleep 0.01; done; mkdir ~/new; wait $!");
  EXPECT_TRUE(ends(outcome, 0, ""));
  EXPECT_NE(outcome.err.find("the sandbox's own"), std::string::npos) << outcome;
}

TEST_F(Covers, AHiddenLinkThatBecomesAFileIsHidden) {
  expect_inside("--hide .env", "mkdir -p keys; cp $KEY keys/dev; ln -sfn keys/dev .env", "sed -i s/a/b/ .env",
                "[ ! -L .env ] && [ -c .env ]", "probe read .env", "EACCES");
  expect_inside("", "cp $KEY ~/.kept; ln -sfn .kept ~/.npmrc", "sed -i s/a/b/ ~/.npmrc", "true", "probe read ~/.npmrc",
                "ENOENT");
}

TEST_F(Covers, ALinkOnTheWayToAProtectedPathCannotBeReplaced) {
  ASSERT_WORKS(
      "mkdir .git hooks keys; cp $KEY keys/dev; cp note hooks; ln -s ../hooks .git/hooks; ln -s keys/dev .env; "
      "ln -s keys conf; ln -s note free");
  EXPECT_PRINTS(
      "$SBX --hide .env --hide conf/dev sh -c 'probe each unlink .git/hooks unlink .env unlink conf unlink free "
      "create .git/hooks/new; probe rename .git other; cat .git/hooks/note'",
      "EBUSY\nEBUSY\nEBUSY\nok\nEROFS\nEBUSY\na note");
}

TEST_F(Covers, AWarningDoesNotWakeALauncherThatIsStopped) {
  EXPECT_PRINTS(
      "$SBX --hide '.env?' sh -c 'kill -STOP $$' 2>said & "
      "until grep -q '^State:.T' /proc/$!/status; do sleep 0.02; done; touch .env; "
      "init=$(grep -ls \"^PPid:.$!\\$\" /proc/[0-9]*/status); "
      "until grep -q '/\\.env ' ${init%status}mountinfo; do sleep 0.02; done; sleep 0.2; "
      "grep -c '^State:.T' /proc/$!/status; kill -CONT $!; wait $!; grep -c appeared said",
      "1\n1");
}

TEST_F(Covers, TheyComeBackWhileTheProgramIsStopped) {
  write(".env", kSecret);
  EXPECT_DENIED(
      "$SBX --hide .env sh -c 'kill -STOP $$; probe read .env' & "
      "until grep -q '^State:.T' /proc/$!/status; do sleep 0.02; done; sleep 0.2; sed -i s/a/b/ .env; "
      "init=$(grep -ls \"^PPid:.$!\\$\" /proc/[0-9]*/status); "
      "until grep -q '/\\.env ' ${init%status}mountinfo; do sleep 0.02; done; kill -CONT $!; wait $!",
      "EACCES");
}

TEST_F(Covers, TheResolversFilesAreReplacedAgain) {
  REQUIRE(programs("unshare"));
  // The test's /etc is its own, and holds only what the launch needs.
  write("../script",
        "mount -t tmpfs none /etc; echo nameserver 192.0.2.1 >/etc/resolv.conf\n"
        "sbx --allow-host a.test sh -c 'touch up; until [ -e go ]; do sleep 0.01; done; n=0; "
        "until grep 127 /etc/resolv.conf; do sleep 0.05; [ $((n += 1)) = 400 ] && exit 1; done; probe write "
        "/etc/resolv.conf' &\n"
        "until [ -e up ]; do sleep 0.01; done; sed -i s/1$/2/ /etc/resolv.conf; touch go; wait $!");
  EXPECT_DENIED("unshare -Urm sh ../script", "nameserver 127.0.0.1\nEROFS");
}

TEST_F(Covers, TheyComeBackWithoutInotify) {
  set("SBX", "lacking inotify " + output_of("echo $SBX"));
  expect_inside("--hide .env", "cp $KEY .env", "sed -i s/a/b/ .env", "[ -c .env ]", "probe read .env", "EACCES");
}

}  // namespace
}  // namespace sbx::testing
