// allow and revoke, with --ro and --rw.
#include <csignal>

#include "support/running.hpp"

namespace sbx::testing {
namespace {

class AddedPaths : public WithRunningSandbox {
 protected:
  void SetUp() override {
    REQUIRE(namespaces() + landlock(2));
    write("../home/other/f", "there\n");
    write("../home/other/deep/secret", kSecret);
    write("../home/.ssh/id", kSecret);
    set("IN", "sbx-launch exec -s " + name_ + " --");
  }
};

// With an empty home, and with an overlay in which the rest of the home is hidden.
class AddedPathsIn : public AddedPaths, public ::testing::WithParamInterface<const char*> {
 protected:
  std::unique_ptr<Process> launch_with(std::string_view options) {
    return launch(text_of("--profile {} --ro $PREFIX {}", GetParam(), options));
  }
};

INSTANTIATE_TEST_SUITE_P(The, AddedPathsIn, ::testing::Values("untrusted", "agent"),
                         [](const auto& run) { return run.param; });

TEST_P(AddedPathsIn, ComeAndGoAndLeaveNothing) {
  const auto launcher = launch_with("");
  EXPECT_DENIED("$IN probe read ~/other/f", "ENOENT");
  EXPECT_SAYS(output_of("sbx allow --ro ~/other"), "launch with: --ro " + at("../home/other"));
  EXPECT_DENIED("$IN cat ~/other/f; $IN probe write ~/other/f", "there\nEROFS");
  EXPECT_SAYS(output_of("sbx allow --ro ~/other/deep"), "already");
  EXPECT_PRINTS(
      "sbx allow --rw ~/other --rw ~/new/made >&2; $IN sh -c 'echo more >>~/other/f; echo new >~/new/made/f'; cat "
      "~/other/f ~/new/made/f",
      "there\nmore\nnew");
  EXPECT_DENIED("sbx revoke --rw ~/other >&2; $IN probe read ~/other/f", "ENOENT");
  EXPECT_REFUSES("sbx revoke --ro ~/other", "not among");
  EXPECT_PRINTS("sbx log | grep -o 'granted.*--r.\\|revoked.*--r.' | xargs",
                "granted --ro granted --rw granted --rw revoked --rw");
  EXPECT_PRINTS(
      "sbx allow --ro ~/other/deep >&2; sbx stop; sbx changes list 2>&- | grep -c 'other\\|new'; cat ~/new/made/f",
      "0\nnew");
}

TEST_P(AddedPathsIn, WhatIsHiddenStaysHiddenAlsoWhenTheHostReplacesIt) {
  const auto launcher = launch_with("--hide ~/other/deep/secret --hide '~/other/**/*.key?'");
  write("../home/other/deep/later.key", kSecret);
  EXPECT_PRINTS(
      "sbx allow --rw ~/other >&2; $IN sh -c 'cd ~/other; cat f; probe read deep/secret; probe read deep/later.key; mv "
      "deep aside 2>&- || echo pinned'",
      "there\nEACCES\nEACCES\npinned");
  ASSERT_WORKS("sed -i s/x/y/ ~/other/deep/secret");
  EXPECT_TRUE(eventually([&] { return sh("$IN probe read ~/other/deep/secret").out == "EACCES"; }));
  EXPECT_REFUSES("sbx allow --ro ~/other/deep/secret", "hides");
}

TEST_P(AddedPathsIn, WhatTheHostReplacesIsFollowed) {
  const auto launcher = launch_with("");
  EXPECT_PRINTS("mkdir ~/dist; sbx allow --ro ~/dist >&2; rmdir ~/dist; mkdir ~/dist; touch ~/dist/b; $IN ls ~/dist",
                "b");
  EXPECT_PRINTS(
      "rm -r ~/dist; sbx revoke --ro ~/dist >&2; mkdir ~/dist; touch ~/dist/c; $IN ls ~/dist 2>&-; sbx allow --ro "
      "~/dist >&2; $IN ls ~/dist",
      "c");
  EXPECT_PRINTS(
      "sbx allow --rw ~/other/f >&2; sed -i s/there/here/ ~/other/f; $IN sh -c 'echo more >>~/other/f'; cat ~/other/f",
      "here\nmore");
  EXPECT_PRINTS(
      "$IN sh -c 'touch in; until grep -s last ~/other/f; do sleep 0.02; done' & until [ -e in ]; do sleep 0.02; done; "
      "sed -i s/more/last/ ~/other/f; wait",
      "last");
  EXPECT_PRINTS("ln -sf ~/.ssh/id ~/other/f; $IN cat ~/other/f; sbx log | grep -c 'has replaced'", "here\nlast\n1");
}

TEST_P(AddedPathsIn, WhatIsYoungerThanTheSandboxCanBeAdded) {
  const auto launcher = launch_with("");
  EXPECT_PRINTS(
      "mkdir -p ~/late/a/b/c; ln -s other ~/link; sleep 0.2; sbx allow --ro ~/late/a/b --ro ~/link >&2; $IN ls "
      "~/late/a/b; $IN cat ~/link/f",
      "c\nthere");
}

TEST_F(AddedPaths, AGrantThatChangesLessOrMoreThanItSaysDrawsAWarning) {
  const auto launcher = launch(kUntrusted, "mkdir -p ~/other/mine; touch ~/other/mine/work");
  EXPECT_SAYS(output_of("sbx allow --ro . 2>&1"), "stays writable");
  write("../home/other/.git/config", "");
  const std::string said = output_of("sbx allow --rw ~/other 2>&1");
  EXPECT_SAYS(said, "out of sight");
  EXPECT_SAYS(said, "hooks");
}

TEST_P(AddedPathsIn, ACommandStartsInOneIfItsCallerIsThere) {
  const auto launcher = launch_with("");
  EXPECT_PRINTS("cd ~/other; $IN ls note; sbx-launch allow -s $NAME --ro . >&2; $IN ls f", "note\nf");
}

TEST_P(AddedPathsIn, AFileAndALinkCanBeAdded) {
  const auto launcher = launch_with("");
  EXPECT_DENIED(
      "sbx allow --rw ~/other/f >&2; $IN sh -c 'echo more >>~/other/f'; cat ~/other/f; $IN probe read "
      "~/other/deep/secret",
      "there\nmore\nENOENT");
  EXPECT_DENIED("sbx revoke --rw ~/other/f >&2; $IN probe read ~/other/f", "ENOENT");
  EXPECT_PRINTS(
      "mkdir -p ~/disk/data; echo linked >~/disk/data/f; ln -s disk/data ~/.data; sbx allow --ro ~/.data >&2; $IN cat "
      "~/.data/f",
      "linked");
  EXPECT_DENIED("sbx revoke --ro ~/.data >&2; $IN probe read ~/.data/f", "ENOENT");
}

TEST_F(AddedPaths, TheyCanBeNestedAndRevokedInAnyOrder) {
  const auto launcher = launch(kUntrusted);
  EXPECT_DENIED(
      "sbx allow --rw ~/other/deep >&2; sbx allow --ro ~/other >&2; $IN probe create ~/other/deep/a; $IN probe create "
      "~/other/b",
      "ok\nEROFS");
  EXPECT_DENIED("sbx revoke --ro ~/other >&2; $IN probe create ~/other/deep/c; $IN probe read ~/other/f", "ok\nENOENT");
  EXPECT_DENIED("sbx allow --ro ~/other >&2; sbx revoke --rw ~/other/deep >&2; $IN probe create ~/other/deep/d",
                "EROFS");
  EXPECT_DENIED("sbx revoke --ro ~/other >&2; $IN probe read ~/other/deep/a", "ENOENT");
}

TEST_F(AddedPaths, AnInnerOneKeepsItsOwnModeAndOutlastsTheOuter) {
  const auto launcher = launch(kUntrusted);
  EXPECT_DENIED(
      "sbx allow --ro ~/other/deep >&2; sbx allow --rw ~/other >&2; $IN probe create ~/other/a; $IN probe create "
      "~/other/deep/a",
      "ok\nEROFS");
  EXPECT_PRINTS("sbx allow --rw ~/other/deep >&2; sbx revoke --rw ~/other >&2; $IN probe create ~/other/deep/b", "ok");
  // A refusal leaves a program that is in it alone.
  EXPECT_PRINTS(
      "$IN sh -c 'cd ~/other/deep; touch $0/in; until [ -e $0/go ]; do sleep 0.02; done; probe create c' $PWD &\n"
      "until [ -e in ]; do sleep 0.02; done; sbx allow --ro ~ 2>&1 | grep -c 'of its own'; touch go; wait",
      "1\nok");
}

TEST_F(AddedPaths, WhatAPatternHidesMeanwhileIsHiddenAfterwards) {
  write("../home/.codex/config.toml", "");
  const auto launcher = launch("--profile agent --ro $PREFIX");
  ASSERT_WORKS("sbx allow --rw ~/.codex >&2");
  write("../home/.codex/state.sqlite", kSecret);
  EXPECT_DENIED(
      "sbx revoke --rw ~/.codex >&2; $IN probe read ~/.codex/config.toml; $IN probe read ~/.codex/state.sqlite",
      "ok\nEACCES");
}

TEST_F(AddedPaths, WhatCannotBeAddedIsRefusedWithTheReason) {
  const auto launcher = launch("--profile agent");
  EXPECT_REFUSES("sbx allow --ro ../vault", "no rule", "start the sandbox again with --ro");
  EXPECT_REFUSES("sbx allow --ro ~/.ssh", "hides");
  EXPECT_REFUSES("sbx allow --rw ~", "of its own");
  EXPECT_REFUSES("sbx allow --ro ~/missing", "No such file");
  EXPECT_REFUSES("sbx allow --rw ../vault/made", "no rule");
  EXPECT_FALSE(exists("../vault/made"));
  EXPECT_REFUSES("sbx revoke --rw .", "from its start");
  EXPECT_SAYS(output_of("sbx allow --rw . --ro /usr/bin"), "--ro /usr/bin already");
  EXPECT_REFUSES("sbx allow", "--allow-host");
}

TEST_F(AddedPaths, ALinkThatTheSandboxHasPlantedLeadsNowhere) {
  const auto launcher = launch(text_of("{} --hide ~/.ssh", kUntrusted), "ln -s $PWD ~/other; ln -s ~/.ssh docs");
  EXPECT_REFUSES("sbx allow --ro ~/other/deep", "is a link");
  EXPECT_FALSE(exists("deep"));
  EXPECT_REFUSES("sbx allow --ro docs", ".ssh");
}

TEST_F(AddedPaths, CredentialsDrawAWarning) {
  const auto launcher = launch(kUntrusted);
  EXPECT_WARNS("sbx allow --ro ~/.ssh >/dev/null", "", "credentials");
}

// Without path rules, only the covers stand between a program that stays in the directory and what is hidden.
TEST_F(AddedPaths, RevokingUncoversNothingForAProgramThatIsStillInside) {
  write("stay",
        "cd ~/other; touch $1/in; until [ -e $1/go ]; do sleep 0.02; done; probe read f; cat deep/secret 2>&- | wc -c");
  for (const auto& [options, expected] : {std::pair{"--empty-home", "ok\n0"}, {kUntrusted, "EACCES\n0"}}) {
    const auto launcher = launch(text_of("{} --hide ~/other/deep/secret", options));
    EXPECT_PRINTS(
        "sbx allow --ro ~/other >&2; rm -f in go; $IN sh stay $PWD & until [ -e in ]; do sleep 0.02; done\n"
        "sbx revoke --ro ~/other >&2; touch go; wait $!",
        expected);
    EXPECT_WORKS("sbx stop");
  }
}

TEST_F(AddedPaths, TheDirectoryAboveTheProjectLeavesItsGuardsInPlace) {
  REQUIRE(programs("git"));
  write("../home/other/app/.env", kSecret);
  write("../home/other/app/stay",
        "touch in; until [ -e go ]; do sleep 0.02; done; probe read .env; probe create .git/hooks/h");
  ASSERT_WORKS("cd ~/other/app; git init -q");
  const auto launcher =
      start("cd ~/other/app; exec sbx-launch --name $NAME --profile agent --ro $PREFIX --hide .env sh stay");
  ASSERT_TRUE(eventually([&] { return exists("../home/other/app/in"); }));
  set("TRY",
      "probe read ../f; probe create new; probe read .env; probe create .git/hooks/h; git config a.b c && echo set");
  EXPECT_PRINTS("sbx allow -s $NAME --rw ~/other >&2; $IN sh -c \"$TRY\"", "ok\nok\nEACCES\nEROFS\nset");
  EXPECT_PRINTS("sbx revoke -s $NAME --rw ~/other >&2; rm ~/other/app/new; $IN sh -c \"$TRY\"",
                "ENOENT\nok\nEACCES\nEROFS\nset");
  // The first program is still in the project's first mount, which now lies underneath.
  ASSERT_WORKS("cd ~/other/app; sed -i s/x/y/ .env");
  const std::string first =
      output_of("for p in $(pgrep -f '^sh stay'); do [ /proc/$p/cwd -ef ~/other/app ] && echo $p; done | head -1");
  EXPECT_TRUE(eventually([&] { return sh(text_of("test -c /proc/{}/cwd/.env", first)).status == 0; }));
  write("../home/other/app/go", "");
  EXPECT_EQ(launcher->finish().out, "EACCES\nEROFS");
}

TEST_F(AddedPaths, AReadOnlyRootCanGetAWritableDirectory) {
  const auto launcher = launch("--readonly-root -d .");
  EXPECT_DENIED("$IN probe create ~/other/a", "EROFS");
  EXPECT_SAYS(output_of("sbx allow --rw ~/other"), "launch with: -d ");
  EXPECT_DENIED("$IN probe create ~/other/a; sbx revoke --rw ~/other >&2; $IN probe create ~/other/b", "ok\nEROFS");
}

TEST_F(AddedPaths, ABoxIsKnownByItsNameAndToldHowToKeepThem) {
  ASSERT_WORKS("sbx box create $NAME >&2; sbx box add >&2");
  const auto launcher = start("exec sbx-launch box run \"touch $PWD/up; sleep 1000\"");
  ASSERT_TRUE(eventually([&] { return exists("up"); }));
  EXPECT_SAYS(output_of("sbx allow --ro ~/other"), "sbx-launch box add -s " + name_);
  EXPECT_PRINTS("$IN cat ~/other/f; sbx stop -s $NAME", "there");
}

TEST_F(AddedPaths, TheyAreClearedUpWhenTheLauncherIsKilled) {
  const auto launcher = launch("--profile agent");
  ASSERT_WORKS("sbx allow --ro ~/other >&2");
  set("PLACE", ".local/state/sbx/overlays/*/*/upper/other");
  ASSERT_WORKS("test -d ~/$PLACE");
  launcher->signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return sh("test -d ~/$PLACE").status != 0; }));
}

}  // namespace
}  // namespace sbx::testing
