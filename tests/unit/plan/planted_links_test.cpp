// Rules that run through a link which the sandbox could have made.
#include "support/planning.hpp"

namespace sbx::testing {
namespace {

class PlantedLinks : public Planning {
 protected:
  PlantedLinks() {
    for (const char* path : {".ssh/id", ".config/gh/hosts.yml", "notes/a", "app/.env", "app/.git/hooks/a", "app/src/a"})
      machine_.add_file(join_path("/home/ann", path));
    machine_.add_file("/data/a");
  }

  void plant(const std::string& target) { machine_.add_link("/home/ann/app/out", target); }

  static constexpr const char* kPlain = R"({"paths": {".": "rwc", "./out": "rwc"}})";
  static constexpr const char* kAgent = R"({"extends": "claude", "paths": {"./out": "rwc"}})";
};

TEST_F(PlantedLinks, NoneLeadsToCredentialsOrTheHome) {
  for (const char* target : {"/home/ann/.ssh", "../.ssh/id", "/home/ann/.config", "/home/ann", "/home", "/"}) {
    plant(target);
    EXPECT_THAT(refusal_of(kPlain), AllOf(HasSubstr("/home/ann/app/out leads to"), HasSubstr("name the real path")))
        << target;
  }
}

TEST_F(PlantedLinks, NoKindOfRuleFollowsOne) {
  plant("../.ssh");
  machine_.variables["TMPDIR"] = "/home/ann/app/out";
  for (const char* rule : {R"("writable": "./out")", R"("project": "./out")", R"("overlays": {"./out": "discard"})",
                           R"("promises": "stdio tmppath")", R"("best_effort": true, "writable": "./out/id")"}) {
    EXPECT_THAT(refusal_of(text_of(R"({{"paths": {{".": "rwc"}}, {}}})", rule)), HasSubstr("credentials")) << rule;
  }
}

TEST_F(PlantedLinks, ACredentialIsNotCreatedThroughOne) {
  plant("../.aws");
  Policy creating = policy(R"({"paths": {".": "rwc"}})");
  creating.add_rule({{"/home/ann/app/out"}, kAllPermissions, true});
  EXPECT_THAT(error_from([&] { make_plan(creating, host_); }), HasSubstr("credentials"));
}

TEST_F(PlantedLinks, NoneUndoesAProtection) {
  plant(".git/hooks");
  EXPECT_THAT(refusal_of(kAgent), HasSubstr("kept read-only"));
  plant(".env");
  EXPECT_THAT(refusal_of(R"({"paths": {".": "rwc", "./out": "r"}, "hide": "./**/.env"})"), HasSubstr("hides"));
  plant("/data/a");
  EXPECT_THAT(refusal_of(R"({"writable": "./out", "hide": "/data"})"), HasSubstr("hides"));
}

TEST_F(PlantedLinks, NoneChoosesWhatAnExceptionSpares) {
  plant("../notes");
  const Plan made = plan(R"({"extends": "claude", "hide": "!./o*"})");
  EXPECT_TRUE(made.sandbox().layout.whiteouts.contains("/home/ann/notes"));
  EXPECT_THAT(made.findings().warnings, ElementsAre(HasSubstr("/home/ann/notes stays hidden")));
}

TEST_F(PlantedLinks, OneLinkDoesNotVouchForAnother) {
  machine_.add_link("/home/ann/app/first", "/home/ann/.ssh");
  plant("first");
  EXPECT_THAT(refusal_of(R"({"paths": {".": "rwc", "./first": "r", "./out": "r"}})"), HasSubstr("credentials"));
  machine_.add_link("/home/ann/app/first", "src");
  machine_.add_link("/home/ann/app/src/deep", "/home/ann/.ssh");
  EXPECT_THAT(refusal_of(R"({"paths": {".": "rwc", "./first": "r", "./src/deep": "r"}})"), HasSubstr("credentials"));
}

TEST_F(PlantedLinks, ElsewhereOutsideTheGrantsOneDrawsAWarning) {
  for (const char* target : {"/data", "/home/ann/notes"}) {
    plant(target);
    for (const char* text : {kPlain, kAgent}) {
      EXPECT_THAT(plan(text).findings().warnings, ElementsAre(HasSubstr(target))) << text;
      EXPECT_THAT(granted(plan(text), target), HasSubstr("rw")) << text;
    }
  }
}

TEST_F(PlantedLinks, OneThatGainsNothingIsFollowedInSilence) {
  plant("src");
  EXPECT_THAT(plan(kPlain).findings().warnings, IsEmpty());
}

TEST_F(PlantedLinks, ALinkThatTheSandboxCannotReplaceIsTheUsers) {
  plant("../.ssh");
  const Plan made = plan(R"({"paths": {".": "rw", "./out": "r"}})");
  EXPECT_THAT(made.findings().warnings, IsEmpty());
  EXPECT_EQ(granted(made, "/home/ann/.ssh/id"), "r");
}

}  // namespace
}  // namespace sbx::testing
