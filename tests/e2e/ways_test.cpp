// Every key, by every way of starting a sandbox, is in force or refused. container_test.cpp walks the last way.
#include <algorithm>
#include <csignal>

#include "policy/keys.hpp"
#include "support/key_walk.hpp"

namespace sbx::testing {
namespace {

TEST(Keys, EachHasASampleOrSaysNothingAboutTheProgram) {
  for (const Key& key : policy_keys()) {
    const bool has_sample = std::any_of(std::begin(kKeySamples), std::end(kKeySamples),
                                        [&](const auto& row) { return row.key == key.name; });
    const bool has_no_effect = std::count(std::begin(kKeysWithoutEffect), std::end(kKeysWithoutEffect), key.name) != 0;
    EXPECT_NE(has_sample, has_no_effect) << key.name;
    EXPECT_TRUE(key.needs(Policy()).empty()) << key.name << " needs something though it is not used";
  }
}

class Ways : public KeyWalk, public ::testing::WithParamInterface<KeySample> {
 protected:
  std::string lack_for(Wants wants) {
    switch (wants) {
      case Wants::nothing: break;
      case Wants::root: return become_root();
      case Wants::ordinary_user: return ordinary_user();
      case Wants::landlock_4: return landlock(4);
      case Wants::landlock_9: return landlock(9);
    }
    return "";
  }
};

INSTANTIATE_TEST_SUITE_P(Key, Ways, ::testing::ValuesIn(kKeySamples), [](const auto& run) { return run.param.name(); });

TEST_P(Ways, IsInForceOrRefused) {
  const KeySample& sample = GetParam();
  REQUIRE(landlock() + namespaces() + lack_for(sample.wants));
  prepare_samples();
  const Outcome without = try_sample(sample, text_of("{{{}}}", sample.base), "sbx --policy sample.json");
  ASSERT_EQ(without.status, KeySample::kIgnored) << "the witness sees the key where there is none" << without;

  expect_in_force_or_refused(sample, "command", "sbx --policy sample.json");
  expect_in_force_or_refused(sample, "env", "both=$(sbx env --policy sample.json) || exit; eval \"$both\"; exec");
  for (const std::string way : {"enter", "trial"})
    expect_in_force_or_refused(sample, way, text_of("through {} sample.json", way));
  // In an installation that was moved, only the shared library finds sbx-http.
  expect_in_force_or_refused(sample, "spawn",
                             sample.key != "secrets" && sample.variant != "http"
                                 ? "through spawn sample.json"
                                 : "PYTHONPATH=$(find $PREFIX -name '*-packages') python3 -Bc \"import sbx, sys; "
                                   "sys.exit(sbx.Sandbox().option('--policy', 'sample.json').run(sys.argv[1:]))\"");
}

class EveryEntry : public EndToEnd, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    REQUIRE(landlock());
    set("RUN", GetParam() == "command" ? "sbx --policy p.json" : text_of("through {} p.json", GetParam()));
  }
};

INSTANTIATE_TEST_SUITE_P(By, EveryEntry, ::testing::Values("command", "spawn", "enter"),
                         [](const auto& run) { return run.param; });

TEST_P(EveryEntry, BestEffortGetsAStandInForAPrivateTmpThatIsRemoved) {
  set("TMPDIR", top_.directory("tmp"));
  write("../tmp/foreign", kSecret);
  write("p.json", R"({"best_effort": true, "private_tmp": true, "system": true, "paths": {"${PREFIX}": "rx"}})");
  EXPECT_PRINTS("lacking namespaces $RUN sh -c 'probe read $TOP/tmp/foreign; probe create $TMPDIR/new; ls $TMPDIR'",
                "EACCES\nok\nnew");
  EXPECT_TRUE(eventually([&] { return output_of("ls ../tmp") == "foreign"; }));
}

TEST_P(EveryEntry, ADirectoryThatCannotBeEnteredIsAnError) {
  REQUIRE(ordinary_user());
  ASSERT_WORKS("mkdir -m 0 closed");
  write("p.json", GetParam() == "enter" ? R"({"cwd": "closed"})" : R"({"project": ".", "cwd": "closed"})");
  EXPECT_REFUSES("$RUN echo ran", "closed", "Permission denied");
}

TEST_P(EveryEntry, APlantedLinkIsRefused) {
  write("../home/.ssh/id", kSecret);
  write("p.json", R"({"system": true, "paths": {".": "rwc", "./out": "r?"}})");
  ASSERT_WORKS("$RUN ln -s ~/.ssh out");
  EXPECT_REFUSES("$RUN cat out/id", "/out", ".ssh", "link");
}

using Spawns = EndToEnd;

// The supervisor that was forked for the project finds nothing to supervise, and becomes the program.
TEST_F(Spawns, AFailedExecInPlaceOfASupervisorIsAnError) {
  write("p.json", R"({"project": ".", "promises": ""})");
  ASSERT_WORKS("cp $PREFIX/bin/probe-static busy");
  const Outcome outcome = sh_or_refusal("through spawn p.json ./busy idle 3>>busy");
  EXPECT_EQ(outcome.status, 126);
  EXPECT_NE(outcome.err.find("cannot execute ./busy: Text file busy"), std::string::npos) << outcome;
}

TEST_F(Spawns, TheStandInForTmpGoesEvenIfTheLauncherIsKilled) {
  REQUIRE(landlock());
  set("TMPDIR", top_.directory("tmp"));
  const auto launcher = start(
      "exec lacking namespaces sbx --best-effort --private-tmp --system-ro --rw . sh -c 'touch $TMPDIR/a up; sleep "
      "100'");
  ASSERT_TRUE(eventually([&] { return exists("up"); }));
  ASSERT_NE(output_of("ls ../tmp"), "");
  kill(-launcher->pid(), SIGKILL);
  EXPECT_TRUE(eventually([&] { return output_of("ls ../tmp").empty(); }));
}

}  // namespace
}  // namespace sbx::testing
