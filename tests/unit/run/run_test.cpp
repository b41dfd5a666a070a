#include "run/run.hpp"

#include <sys/wait.h>

#include "support/unit.hpp"

namespace sbx::testing {
namespace {

run::Options spawning_shell(const std::string& script) {
  return {.way = Way::spawn,
          .target = {.command = {"/bin/sh", "-c", script}, .descriptors = std::vector<Redirection>()}};
}

TEST(Runs, GiveAnOutcome) {
  const Policy policy;
  run::Run exiting(policy, spawning_shell("exit 7"));
  exiting.start();
  EXPECT_TRUE(exiting.wait().end == run::Outcome::End::exit && exiting.wait().status == 7);
  run::Run killed(policy, spawning_shell("kill -TERM $$"));
  killed.start();
  EXPECT_TRUE(killed.wait().end == run::Outcome::End::signal && killed.wait().signal == SIGTERM);
}

TEST(Runs, DoNotGoWithoutASupervisorThatTheyCannotStart) {
  const Policy policy = policy_from(R"({"limits": {"timeout": 100}})");
  EXPECT_THAT(error_from([&] { run::Run(policy, spawning_shell("exit 7")).start(); }), HasSubstr("supervisor"));
}

TEST(Runs, OneThatIsDestroyedLeavesNoChild) {
  const Policy policy;
  run::Run(policy, spawning_shell("exec sleep 1000")).start();
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
  EXPECT_EQ(errno, ECHILD);
}

TEST(Runs, RefuseAKeyWhoseServiceTheyWereNotGiven) {
  EXPECT_THAT(error_from([] { run::Run(policy_from(R"({"network": {"allow": []}})"), {}); }),
              AllOf(HasSubstr("network"), HasSubstr("relay")));
  EXPECT_THAT(error_from([] { run::Run(policy_from(R"({"best_effort": true, "home": "overlay"})"), {}); }),
              AllOf(HasSubstr("home"), HasSubstr("store")));
}

}  // namespace
}  // namespace sbx::testing
