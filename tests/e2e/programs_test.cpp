// One sandbox with several programs.
#include "support/end_to_end.hpp"

namespace sbx::testing {
namespace {

class SeveralPrograms : public EndToEnd, public ::testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    REQUIRE(namespaces() + landlock());
    write("p.json", text_of(R"({{"system": true, "paths": {{"${{PREFIX}}": "rx", ".": "rwc"}}, "private_tmp": true,
                                 "deny_promises": "inet dns", {}}})",
                            GetParam()));
  }
};

INSTANTIATE_TEST_SUITE_P(With, SeveralPrograms,
                         ::testing::Values(R"("pid_namespace": true)", R"("limits": {"timeout": 1000})"),
                         [](const auto& run) { return run.index == 0 ? "PidNamespace" : "Subreaper"; });

TEST_P(SeveralPrograms, ShareTheViewsAndEachHasItsRulesAndItsOutcome) {
  EXPECT_PRINTS(
      "through together p.json 'until [ -e /tmp/a ] && [ -e /tmp/b ]; do sleep 0.02; done; sleep 0.5; exit 3' "
      "'probe read $KEY; probe socket; probe descriptor 9; touch /tmp/a; exit 4' 'touch /tmp/b; kill -TERM $$' "
      "9>ends; cat ends",
      "EACCES\nEPERM\nEBADF\nexit 4\nsignal 15\nexit 3");
}

TEST_P(SeveralPrograms, EndWithTheFirst) {
  // The pipe would stay open as long as the sleeper lived.
  EXPECT_PRINTS("through together p.json 'until [ -e up ]; do sleep 0.02; done' 'touch up; exec sleep 1000' 9>&1 | cat",
                "signal 9\nexit 0");
}

}  // namespace
}  // namespace sbx::testing
