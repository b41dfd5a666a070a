#include <fcntl.h>
#include <gmock/gmock.h>
#include <malloc.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sbx/sbx.hpp>
#include <thread>

#include "landlock/ruleset.hpp"
#include "support/process.hpp"
#include "support/scratch.hpp"

namespace sbx::testing {
namespace {

using ::testing::HasSubstr;

const std::string kProbe = SBX_BUILD_DIR "/tests/probes/probe";

class Spawning : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (landlock::query_abi() <= 0) GTEST_SKIP() << "needs Landlock";
    const bool mounts = std::string_view(GetParam()).find("readonly_root") != std::string_view::npos;
    if (mounts && Process({{kProbe, "mount-in-namespace"}}).finish().status != 0)
      GTEST_SKIP() << "needs user namespaces";
  }

  static Sandbox sandbox() { return Sandbox::from_json(GetParam()); }

  // What the program prints. Only a probe that names an errno may fail.
  static std::string output_of(const Prepared& prepared, const std::vector<std::string>& command,
                               SpawnOptions options = {}) {
    int ends[2];
    EXPECT_EQ(pipe2(ends, O_CLOEXEC), 0);
    options.descriptors.push_back({ends[1], 1});
    Child child = prepared.spawn(command, options);
    close(ends[1]);
    std::string text;
    for (char byte = 0; read(ends[0], &byte, 1) == 1;) text += byte;
    close(ends[0]);
    EXPECT_EQ(child.wait(), text.starts_with('E') ? 1 : 0) << text;
    return text;
  }

  Scratch top_;
};

INSTANTIATE_TEST_SUITE_P(With, Spawning,
                         ::testing::Values(R"({"promises": "stdio rpath"})",
                                           R"({"promises": "stdio rpath", "readonly_root": true})",
                                           R"({"promises": "stdio rpath", "limits": {"timeout": 100}})"),
                         [](const auto& run) {
                           return run.index == 0 ? "Nothing" : run.index == 1 ? "Namespaces" : "Supervisor";
                         });

TEST_P(Spawning, EachSpawnHasItsOwnArgumentsEnvironmentAndDirectory) {
  const Prepared prepared = sandbox().option("--unset-env", "B").prepare();
  EXPECT_EQ(output_of(prepared, {"env"}, {{{"A=1", "B=2"}}}), "A=1\n");
  EXPECT_EQ(output_of(prepared, {"env"}, {{{"C=3"}}}), "C=3\n");
  EXPECT_EQ(output_of(prepared, {"pwd"}, {{}, top_.path()}), top_.path() + '\n');
  EXPECT_EQ(output_of(prepared, {"pwd"}, {{}, "/usr"}), "/usr\n");
  EXPECT_EQ(output_of(prepared, {kProbe, "idle"}), "ok\n");
  EXPECT_EQ(output_of(prepared, {kProbe, "jit"}), "EACCES\n");
}

TEST_P(Spawning, OnlyChosenDescriptorsArePassedEvenIfTheyCross) {
  const int a = open(top_.write("a", "a\n").c_str(), O_RDONLY);
  const int b = open(top_.write("b", "b\n").c_str(), O_RDONLY | O_CLOEXEC);
  const std::string names[] = {"/dev/fd/" + std::to_string(a), "/dev/fd/" + std::to_string(b)};
  EXPECT_EQ(output_of(sandbox().prepare(), {"cat", names[0], names[1]}, {{}, {}, {{a, b}, {b, a}}}), "b\na\n");
  EXPECT_EQ(output_of(sandbox().prepare(), {kProbe, "descriptor", std::to_string(a), names[0]}), "EBADF\n");
  close(a);
  close(b);
}

TEST_P(Spawning, TheCallersSignalsAreNeitherChangedNorPassedOn) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  std::signal(SIGUSR2, SIG_IGN);
  EXPECT_EQ(output_of(sandbox().prepare(), {"grep", "-Ec", "^Sig(Blk|Ign):.0*$", "/proc/self/status"}), "2\n");
  EXPECT_EQ(std::signal(SIGUSR2, SIG_DFL), SIG_IGN);
  sigset_t after;
  pthread_sigmask(SIG_UNBLOCK, &blocked, &after);
  EXPECT_TRUE(sigismember(&after, SIGUSR1) == 1 && sigismember(&after, SIGTERM) == 0);
}

TEST_P(Spawning, FailuresHaveACodeAndLeaveNoChild) {
  const auto code_for = [](const std::vector<std::string>& command, const SpawnOptions& options = {}) {
    try {
      return sandbox().run(command, options), 0;
    } catch (const v1::Error& error) {
      return error.code();
    }
  };
  const std::string busy = top_.at("busy");
  std::filesystem::copy_file(kProbe, busy);
  const std::ofstream writer(busy, std::ios::app);
  EXPECT_EQ(code_for({busy}), SBX_ERROR_NOT_EXECUTABLE);
  EXPECT_EQ(code_for({"absent"}), SBX_ERROR_NOT_FOUND);
  EXPECT_EQ(code_for({}), SBX_ERROR_POLICY);
  EXPECT_EQ(code_for({"true"}, {{}, {}, {{999, 1}}}), SBX_ERROR_POLICY);
  EXPECT_EQ(code_for({"true"}, {{}, "/absent"}), SBX_ERROR_POLICY);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
}

TEST_P(Spawning, AReplacedProgramIsPlannedAgain) {
  const Prepared prepared = sandbox().prepare();
  for (const char* kind : {"", "-static"}) {
    std::filesystem::remove(top_.at("tool"));
    std::filesystem::copy_file(kProbe + kind, top_.at("tool"));
    EXPECT_EQ(output_of(prepared, {top_.at("tool"), "jit"}), "EACCES\n") << kind;
  }
}

TEST_P(Spawning, ManyThreadsLeakNothing) {
  const int rounds = std::string_view(GetParam()).ends_with("rpath\"}") ? 1250 : 40;
  const Prepared prepared = sandbox().prepare();
  std::atomic<int> succeeded = 0;
  const auto storm = [&](int each) {
    std::array<std::jthread, 8> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int round = 0; round < each; ++round) succeeded += prepared.run({"true"}) == 0 ? 1 : 0;
      });
    }
  };
  const auto descriptors = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); };
  storm(2);
  const auto open_before = descriptors();
  const size_t heap_before = mallinfo2().uordblks;
  storm(rounds);
  EXPECT_EQ(succeeded, 8 * (rounds + 2));
  EXPECT_EQ(descriptors(), open_before);
  EXPECT_LT(mallinfo2().uordblks, heap_before + 65536);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
}

// In a child, because `change` lasts. A spawn may be refused afterwards, but never be weaker.
void expect_stage_two_after(bool (*change)()) {
  constexpr int kCannotChange = 77;
  const pid_t pid = fork();
  if (pid == 0) {
    const Prepared prepared = Sandbox().allow("stdio").prepare();
    const std::vector<std::string> reading{"grep", "-qs", "", "/usr/lib/os-release"};
    if (Sandbox().allow("stdio rpath").run(reading) != 0 || prepared.run(reading) != 2) _exit(1);
    if (!change()) _exit(kCannotChange);
    try {
      _exit(prepared.run(reading) == 2 ? 0 : 2);
    } catch (const v1::Error& error) {
      _exit(error.code() == SBX_ERROR_UNENFORCEABLE ? 0 : 3);
    }
  }
  int status = -1;
  waitpid(pid, &status, 0);
  if (status == W_EXITCODE(kCannotChange, 0)) GTEST_SKIP() << "needs namespaces";
  EXPECT_EQ(status, 0);
}

TEST(RememberedPlans, DoNotOutliveTheWayToTheInjector) {
  if (landlock::query_abi() <= 0) GTEST_SKIP() << "needs Landlock";
  expect_stage_two_after([] {
    const rlimit small{100, 100};
    return setrlimit(RLIMIT_FSIZE, &small) == 0;
  });
  expect_stage_two_after([] {
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
           mount("/usr", "/proc", nullptr, MS_BIND | MS_REC, nullptr) == 0;
  });
}

TEST(CInterface, AFailedLoadChangesNothingAndNullIsAnError) {
  sbx_error error;
  sbx_policy* const policy = sbx_policy_new();
  EXPECT_EQ(sbx_policy_load_json(policy, R"({"promises": "inet", "cwd": 1})", &error), SBX_ERROR_POLICY);
  EXPECT_THAT(error.message, HasSubstr("cwd"));
  EXPECT_EQ(sbx_prepare(policy, &error), nullptr);
  EXPECT_THAT(error.message, HasSubstr("blank"));
  EXPECT_EQ(sbx_policy_set(policy, "--rw", nullptr, nullptr), SBX_ERROR_POLICY);
  EXPECT_EQ(sbx_policy_load_file(nullptr, "p.json", &error), SBX_ERROR_POLICY);
  EXPECT_EQ(sbx_spawn(nullptr, nullptr, nullptr, nullptr, &error), SBX_ERROR_POLICY);
  sbx_policy_free(policy);
}

TEST(Builder, CopiesAreIndependent) {
  const Sandbox base = Sandbox().allow("stdio inet");
  EXPECT_THAT(Sandbox(base).deny("inet").kill_on_violation().describe(), HasSubstr("kills the process"));
  EXPECT_THAT(base.json(), HasSubstr("stdio inet"));
}

}  // namespace
}  // namespace sbx::testing
