#include "plan/plan.hpp"

#include <linux/capability.h>
#include <sched.h>

#include "plan/advice.hpp"
#include "support/unit.hpp"

namespace sbx::testing {
namespace {

class Planning : public ::testing::Test {
 protected:
  Plan plan(std::string_view policy, const std::string& probe = "probe") {
    return make_plan(policy_from(policy), host_, {{SBX_BUILD_DIR "/tests/probes/" + probe}});
  }

  Host host_{.landlock_abi = landlock::kNewestAbi, .uid = 1000, .gid = 1000};
  Scratch top_;
  ScopedVariable top_variable_{"TOP", top_.path()};
};

TEST_F(Planning, StageTwoRunsOnlyWhereItChangesSomething) {
  EXPECT_TRUE(plan(R"({"promises": "stdio rpath"})").stage_two.narrows_calls);
  EXPECT_TRUE(plan(R"({"paths": {}})").stage_two.narrows_paths);
  EXPECT_FALSE(plan(R"({"promises": "stdio"})", "probe-static").stage_two.needed());
  EXPECT_FALSE(plan(R"({"promises": "stdio rpath prot_exec", "paths": {"/": "rx"}})").stage_two.needed());
}

TEST_F(Planning, ALaunchGetsOnlyTheNamespacesThatItUses) {
  EXPECT_EQ(plan(R"({"system": true})").namespaces.flags, 0);
  EXPECT_EQ(plan(R"({"private_tmp": true})").namespaces.flags, CLONE_NEWUSER | CLONE_NEWNS);
  host_.capabilities = uint64_t{1} << CAP_SYS_ADMIN | uint64_t{1} << CAP_SYS_CHROOT;
  EXPECT_EQ(plan(R"({"private_tmp": true})").namespaces.flags, CLONE_NEWNS);
}

TEST_F(Planning, AMissingLayerIsAShortfallUnlessAnotherCanStandIn) {
  host_.no_namespaces = MissingFeature{"no namespaces", "get some"};
  EXPECT_THAT(plan(R"({"network": "none"})").shortfalls, IsEmpty());
  EXPECT_EQ(plan(R"({"network": "none"})").confinement.network, NetworkIsolation::filter);

  Plan strict = plan(R"({"private_tmp": true})");
  EXPECT_THAT(error_from([&] { settle_shortfalls(strict); }), AllOf(HasSubstr("private_tmp"), HasSubstr("get some")));
  Plan lenient = plan(R"({"private_tmp": true, "best_effort": true, "paths": {}})");
  settle_shortfalls(lenient);
  EXPECT_THAT(lenient.warnings, ElementsAre(HasSubstr("private_tmp")));
  EXPECT_THAT(lenient.grants, IsEmpty());
}

TEST_F(Planning, ALaterRuleForTheSameFileWins) {
  top_.directory("real");
  top_.link("alias", "real");
  const Plan made = plan(R"({"paths": {"${TOP}/real": "rwc", "${TOP}/alias": "r"}})");
  ASSERT_EQ(made.grants.size(), 1U);
  EXPECT_EQ(made.grants[0].permissions, kRead);
}

TEST_F(Planning, MistakesAreNotExcusedByBestEffort) {
  EXPECT_THAT(error_from([&] { plan(R"({"best_effort": true, "paths": {"${TOP}/absent": "r"}})"); }),
              HasSubstr("absent"));
  EXPECT_THAT(error_from([&] { plan(R"({"best_effort": true, "promises": "stdio exec"})"); }), HasSubstr("rpath"));
}

TEST_F(Planning, RulesThatCancelAreReported) {
  EXPECT_THAT(rules_that_cancel(policy_from(R"({"promises": "stdio rpath", "paths": {"${TOP}": "rwc"}})")),
              ElementsAre(HasSubstr("wpath cpath")));
  EXPECT_THAT(rules_that_cancel(policy_from(R"({"paths": {"${TOP}": "x"}})")), ElementsAre(HasSubstr("x without r")));
  EXPECT_THAT(rules_that_cancel(policy_from(R"({"extends": "worker", "paths": {"${TOP}": "r"}})")), IsEmpty());
}

}  // namespace
}  // namespace sbx::testing
