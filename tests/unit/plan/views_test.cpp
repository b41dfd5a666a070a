// Which mounts a policy gets.
#include "support/planning.hpp"

namespace sbx::testing {
namespace {

using PlannedViews = Planning;

std::vector<std::string> covers_of(const Plan& plan) {
  std::vector<std::string> lines;
  for (const Cover& cover : plan.sandbox().covers) {
    lines.push_back(text_of("{} {}{}", cover.path, cover.kind == Cover::Kind::hidden ? "hidden" : "read-only",
                            cover.is_mounted ? "" : " later"));
  }
  return lines;
}

TEST_F(PlannedViews, APrivateRootHoldsWhatIsGrantedAndWhatTheProgramNeeds) {
  const Plan made = plan(R"({"private_root": true, "paths": {".": "rwc", "/etc": "r"}})");
  EXPECT_EQ(mount_at(made, "/home/ann/app/a"), "/home/ann/app host");
  EXPECT_EQ(mount_at(made, "/etc/hosts"), "/etc host ro");
  EXPECT_EQ(mount_at(made, "/usr/lib/libc.so.6"), "/usr/lib/libc.so.6 host ro");
  EXPECT_EQ(mount_at(made, "/usr/bin/static"), "/ scratch ro");
}

TEST_F(PlannedViews, TheLinksOnTheWayToAGrantAreMadeAgain) {
  const Plan made = plan(R"({"private_root": true, "paths": {"/bin": "rx"}})");
  EXPECT_EQ(made.sandbox().layout.nodes.at("/bin").content, "usr/bin");
}

TEST_F(PlannedViews, AReadOnlyRuleBeneathAWritableOnePinsItsParents) {
  machine_.add_file("/home/ann/app/a/b/settings");
  const Plan made = plan(R"({"paths": {".": "rwc", "./a/b/settings": "r"}})");
  EXPECT_EQ(mount_at(made, "/home/ann/app/a/b/settings"), "/home/ann/app/a/b/settings host ro");
  EXPECT_THAT(made.sandbox().layout.mounts.at("/home/ann/app").pinned,
              ElementsAre("/home/ann/app/a", "/home/ann/app/a/b"));
}

TEST_F(PlannedViews, WhatLandlockDeniesAlreadyTakesNoMount) {
  machine_.add_file("/vault/key");
  EXPECT_EQ(plan(R"({"system": true, "hide": "/vault"})").sandbox().namespaces.flags, 0);
  EXPECT_EQ(mount_at(plan(R"({"paths": {"/": "r"}, "hide": "/vault"})"), "/vault/key"), "/vault blank ro");
  host_.landlock_abi = 8;  // it would not stop a connection to a socket there
  EXPECT_EQ(mount_at(plan(R"({"system": true, "hide": "/vault"})"), "/vault/key"), "/vault blank ro");
}

TEST_F(PlannedViews, PatternsHideWhatMatchesButNotWhatIsSpared) {
  for (const char* name : {"a.pem", "sub/b.pem", "sub/ca.pem", ".dot/c.pem", "d.txt"})
    machine_.add_file(join_path("/home/ann/app", name));
  const Plan made = plan(R"({"hide": ["./**/*.pem", "!./sub/ca.pem"]})");
  Lines hidden;
  for (const HiddenPath& found : made.sandbox().hidden) hidden.push_back(found.path);
  EXPECT_THAT(hidden,
              ElementsAre("/home/ann/.local/state/sbx/history", "/home/ann/app/a.pem", "/home/ann/app/sub/b.pem"));
}

TEST_F(PlannedViews, InAnOverlayTheFirstMissingParentOfAHiddenPathIsWhitedOut) {
  machine_.add_file("/home/ann/.config/other");
  machine_.add_file("/home/ann/.ssh/id");
  const Plan made =
      plan(R"({"home": "overlay", "hide": ["~/.ssh", "~/.cache/a/token?", "~/.config/gh/hosts?", "~/.netrc?"]})");
  EXPECT_THAT(made.sandbox().layout.whiteouts,
              ElementsAre("/home/ann/.cache", "/home/ann/.config/gh", "/home/ann/.netrc", "/home/ann/.ssh"));
}

TEST_F(PlannedViews, OnlyASupervisedSandboxKeepsItsCoversInPlace) {
  machine_.add_file("/home/ann/app/.env");
  machine_.add_file("/home/ann/app/.git/config");
  machine_.add_file("/home/ann/.ssh/id");
  EXPECT_THAT(covers_of(plan(R"({"hide": ".env"})")), IsEmpty());
  EXPECT_THAT(covers_of(plan(R"({"extends": "claude", "hide": [".env", "key?"], "paths": {"./vendor": "r?"}})")),
              ElementsAre("/home/ann/app/.git/config read-only", "/home/ann/app/.env hidden",
                          "/home/ann/app/key hidden later", "/home/ann/app/vendor read-only later"));
}

TEST_F(PlannedViews, APatternInAnOverlayKnowsWhichNamesItHasSettled) {
  machine_.add_directory("/home/ann/notes");
  const Plan made = plan(R"({"home": "overlay", "hide": ["~/*", "!~/bin"], "project": "."})");
  ASSERT_EQ(made.sandbox().overlay_patterns.size(), 1U);
  EXPECT_THAT(made.sandbox().overlay_patterns[0].settled, ElementsAre("app", "bin", "notes"));
}

TEST_F(PlannedViews, AnOverlayIsSplitAroundTheMountsInIt) {
  machine_.add_directory("/home/ann/app/disk");
  machine_.add_directory("/home/ann/app/remote");
  machine_.add_file("/home/ann/app/file");
  machine_.mounts = {{"/home/ann/app/disk", "ext4"}, {"/home/ann/app/remote", "fuse.sshfs"}};
  const Plan made = plan(R"({"overlays": {".": "discard"}})");
  EXPECT_EQ(mount_at(made, "/home/ann/app/disk/a"), "/home/ann/app/disk overlay");
  EXPECT_EQ(mount_at(made, "/home/ann/app/remote/a"), "/home/ann/app/remote host ro");
  EXPECT_EQ(made.sandbox().layout.nodes.at("/home/ann/app/file").copy_of, "/home/ann/app/file");
}

TEST_F(PlannedViews, AWritableGrantInACopyIsRealOnlyIfThatIsAskedFor) {
  machine_.add_directory("/home/ann/app/out");
  EXPECT_EQ(mount_at(plan(R"({"overlays": {".": "keep"}, "paths": {"./out": "rwc"}})"), "/home/ann/app/out"),
            "/home/ann/app overlay");
  EXPECT_EQ(mount_at(plan(R"({"overlays": {".": "keep"}, "writable": "./out"})"), "/home/ann/app/out"),
            "/home/ann/app/out host");
}

TEST_F(PlannedViews, AProjectGuardsGitsHooksAndFollowsOnlyAGenuineWorktree) {
  machine_.add_file("/repo/.git/HEAD");
  machine_.add_file("/repo/.git/hooks/a");
  machine_.add_file("/repo/.git/worktrees/app/gitdir", "/elsewhere/.git\n");
  machine_.add_file("/home/ann/app/.git", "gitdir: /repo/.git/worktrees/app\n");
  EXPECT_EQ(granted(plan(R"({"extends": "workspace"})"), "/repo/.git/HEAD"), "");
  machine_.add_file("/repo/.git/worktrees/app/gitdir", "/home/ann/app/.git\n");
  const Plan made = plan(R"({"extends": "workspace"})");
  EXPECT_EQ(mount_at(made, "/repo/.git/HEAD"), "/repo/.git host");
  EXPECT_EQ(mount_at(made, "/repo/.git/hooks/a"), "/repo/.git/hooks host ro");
  EXPECT_THAT(refusal_of(R"({"project": "~"})"), HasSubstr("home directory"));
}

TEST_F(PlannedViews, AnEmptyHomeIsLentGitsIdentityAndNothingElse) {
  machine_.add_file("/home/ann/.gitconfig", "[user]\nname = A\nsigningkey = K\n[credential]\nhelper = store\n");
  const Plan made = plan(R"({"extends": "workspace"})");
  const std::string file(made.process().invocation.environment.get("GIT_CONFIG_SYSTEM").value());
  EXPECT_THAT(made.sandbox().layout.nodes.at(file).content,
              AllOf(HasSubstr("name = A"), Not(HasSubstr("signingkey")), Not(HasSubstr("helper"))));
}

TEST_F(PlannedViews, TheConsoleIsTheTerminalThatTheProgramWillHave) {
  machine_.terminals = {{0, "/dev/pts/1"}, {9, "/dev/pts/2"}};
  const auto console = [&](const Target& target) {
    return plan(R"({"private_dev": true})", target).sandbox().layout.mounts.at("/dev/console").source;
  };
  EXPECT_EQ(console({{"tool"}}), "/dev/pts/1");
  EXPECT_EQ(console({.command = {"tool"}, .descriptors = {{{9, 0}}}}), "/dev/pts/2");
}

}  // namespace
}  // namespace sbx::testing
