// Hosts without namespaces.
#include "support/planning.hpp"

namespace sbx::testing {
namespace {

class WithoutMounts : public Planning {
 protected:
  WithoutMounts() {
    forbid_namespaces();
    for (const char* path : {"app/one", "app/two", "app/out/a", "other/a", ".ssh/id"})
      machine_.add_file(join_path("/home/ann", path));
  }
};

TEST_F(WithoutMounts, TheFilterTakesTheNetworkAway) {
  const Plan made = plan(R"({"network": "none"})");
  EXPECT_THAT(unenforced(made), IsEmpty());
  EXPECT_EQ(made.process().confinement.network, NetworkIsolation::filter);
  EXPECT_THAT(unenforced(plan(R"({"network": {"allow": "a.test", "publish": 80}})")),
              ElementsAre("reach the allowed hosts", "publish a port"));
}

TEST_F(WithoutMounts, AViewIsRefusedWithTheRemedy) {
  EXPECT_THAT(refusal_of(R"({"private_tmp": true})"), AllOf(HasSubstr("private_tmp"), HasSubstr("allow them")));
}

TEST_F(WithoutMounts, ANewDirectoryStandsInForAPrivateTmp) {
  const Plan made = plan(R"({"private_tmp": true, "best_effort": true, "paths": {}})");
  const std::string path = made.sandbox().temporary_directory.value();
  EXPECT_EQ(made.process().invocation.environment.get("TMPDIR"), path);
  EXPECT_EQ(granted(made, path), "rwxc");
  EXPECT_EQ(granted(made, "/tmp"), "");
  EXPECT_TRUE(made.sandbox().is_supervised);
}

TEST_F(WithoutMounts, LandlockHidesBeneathAReadOnlyGrant) {
  const Plan made = plan(R"({"paths": {"~": "r"}, "hide": "~/.ssh"})");
  EXPECT_THAT(unenforced(made), IsEmpty());
  EXPECT_EQ(granted(made, "/home/ann/other/a"), "r");
  EXPECT_EQ(granted(made, "/home/ann/.ssh/id"), "");
}

TEST_F(WithoutMounts, EachHideRuleThatIsDroppedIsNamedAndNotListedAsHidden) {
  const Plan made = plan(R"({"hide": ["one", "two", "~/*"]})");
  EXPECT_THAT(unenforced(made), ElementsAre(HasSubstr("/app and 1 more"), HasSubstr("/one"), HasSubstr("/two")));
  EXPECT_THAT(made.sandbox().hidden, IsEmpty());
}

TEST_F(WithoutMounts, TheOriginalOfACopyIsNeverWritable) {
  for (const char* rules : {R"("best_effort": true)", R"("paths": {".": "rwc"})", R"("paths": {"/home": "rwxc"})",
                            R"("writable": "~")", R"("paths": {"./out": "rwc"})"}) {
    const Plan made = plan(text_of(R"({{"overlays": {{".": "discard"}}, {}}})", rules));
    EXPECT_TRUE(made.process().confinement.path_rules) << rules;
    EXPECT_EQ(granted(made, "/home/ann/app/out/a"), "rx") << rules;
  }
}

TEST_F(WithoutMounts, NothingIsCreatedInTheOriginalOfACopy) {
  Policy creating = policy(R"({"overlays": {".": "discard"}})");
  for (const char* path : {"/home/ann/app/new", "/home/ann/new"}) creating.add_rule({{path}, kAllPermissions, true});
  EXPECT_THAT(make_plan(creating, host_).sandbox().directories_to_create, ElementsAre("/home/ann/new"));
}

TEST_F(WithoutMounts, ACredentialThatIsStillMissingIsLeftOutOfAHomesGrant) {
  machine_.add_file("/home/ann/.cache/other");
  const Plan made = plan(R"({"extends": "claude"})");
  EXPECT_EQ(granted(made, "/home/ann/.cache/other"), "rx");
  EXPECT_EQ(granted(made, "/home/ann/.cache/huggingface/token"), "");
}

TEST_F(WithoutMounts, WhatLiesBesideACopyStaysWritable) {
  const Plan made = plan(R"({"overlays": {".": "keep"}, "writable": "./out"})");
  for (const char* path : {"/home/ann/other/a", "/home/ann/app/out/a", "/tmp/a"})
    EXPECT_EQ(granted(made, path), "rwxc") << path;
  EXPECT_THAT(made.findings().warnings, ElementsAre(HasSubstr("directly in a directory above it")));
}

TEST_F(WithoutMounts, AReplacedHomeIsNeverWritableButItsProjectIs) {
  for (const char* text : {R"({"home": "overlay", "project": "."})", R"({"home": "empty", "project": "."})",
                           R"({"home": "overlay", "paths": {"~": "rwxc", ".": "rwxc"}})"}) {
    EXPECT_EQ(granted(plan(text), "/home/ann/other/a"), "rx") << text;
    EXPECT_EQ(granted(plan(text), "/home/ann/app/one"), "rwxc") << text;
  }
  EXPECT_EQ(granted(plan(R"({"extends": "workspace"})"), "/home/ann/other/a"), "");
}

TEST_F(WithoutMounts, AnOriginalThatCannotBeProtectedRefusesEvenBestEffort) {
  machine_.add_directory("/tmp/job");
  EXPECT_THAT(
      refusal_of(R"({"best_effort": true, "promises": "stdio rpath tmppath", "overlays": {"/tmp/job": "keep"}})"),
      AllOf(HasSubstr("/tmp/job"), HasSubstr("tmppath")));
  remove_landlock();
  EXPECT_THAT(refusal_of(R"({"best_effort": true, "overlays": {".": "discard"}})"),
              AllOf(HasSubstr("in place of a copy"), HasSubstr("no Landlock"), Not(HasSubstr("--best-effort"))));
  EXPECT_EQ(refusal_of(R"({"best_effort": true, "promises": "stdio rpath", "overlays": {".": "discard"}})"),
            "(no error)");
}

}  // namespace
}  // namespace sbx::testing
