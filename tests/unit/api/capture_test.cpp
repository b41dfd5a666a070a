// Outcomes through the C and C++ interfaces.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <malloc.h>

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

using namespace std::chrono_literals;

constexpr const char* kHog = SBX_BUILD_DIR "/tests/probes/hog";
constexpr const char* kTrier = SBX_BUILD_DIR "/tests/probes/probe";

class Capturing : public ::testing::Test {
 protected:
  void SetUp() override {
    if (landlock::query_abi() <= 0) GTEST_SKIP() << "needs Landlock";
  }

  void TearDown() override { EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1); }

  static Sandbox base() { return Sandbox().deny("inet"); }

  // Mappings of what the library shares with its supervisors, and descriptors of any kind.
  static std::pair<int, long> held() {
    std::ifstream maps("/proc/self/maps");
    int spools = 0;
    for (std::string line; std::getline(maps, line);) spools += line.find("sbx-spool") != std::string::npos ? 1 : 0;
    return {spools, std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {})};
  }

  Scratch top_;
};

TEST_F(Capturing, InputGoesInAndBothStreamsComeOutWhateverTheirSize) {
  const Prepared prepared = base().prepare();
  std::string input(3 << 20, '\0');
  for (size_t i = 0; i < input.size(); ++i) input[i] = static_cast<char>(i * 7 / 3);
  const auto outcome = prepared.capture({"sh", "-c", "tee /dev/stderr; exit 3"}, {input});
  EXPECT_TRUE(outcome.end == End::exit && outcome.status == 3 && !outcome.signal && !outcome.call);
  EXPECT_TRUE(outcome.out == input && outcome.err == input);
  EXPECT_EQ(prepared.capture({"true"}, {input}).status, 0);
  EXPECT_EQ(prepared.capture({"cat"}).out, "");
}

TEST_F(Capturing, OneByteTooManyEndsIt) {
  const Prepared prepared = base().prepare();
  EXPECT_EQ(prepared.capture({kHog, "say", "600", "400"}, {"", 1000}).status, 0);
  const auto over = prepared.capture({kHog, "say", "600", "401"}, {"", 1000});
  EXPECT_TRUE(over.end == End::output && !over.status);
  EXPECT_EQ(over.out.size() + over.err.size(), 1000U);
  const auto endless = prepared.capture({"sh", "-c", "trap '' PIPE TERM; yes & sleep 1000"}, {"", 100'000});
  EXPECT_TRUE(endless.end == End::output && endless.signal == SIGKILL && endless.out.size() == 100'000);
}

TEST_F(Capturing, AStreamWithADescriptorIsLeftToIt) {
  const int file = open(top_.write("log", "").c_str(), O_RDWR | O_CLOEXEC);
  const auto outcome = base().capture({"sh", "-c", "echo out; echo err >&2"}, {}, {{}, {}, {{file, 2}}});
  EXPECT_EQ(outcome.out + outcome.err, "out\n");
  EXPECT_EQ(std::filesystem::file_size(top_.at("log")), 4U);
  EXPECT_THROW(base().capture({"cat"}, {"input"}, {{}, {}, {{file, 0}}}), v1::Error);
  close(file);
}

TEST_F(Capturing, EachEndHasItsName) {
  const auto end_of = [](const Sandbox& sandbox, const std::vector<std::string>& command) {
    const auto outcome = sandbox.capture(command);
    return std::string(name_of(outcome.end)) + ' ' + outcome.call.value_or("-");
  };
  EXPECT_EQ(end_of(base(), {"sh", "-c", "kill $$"}), "signal -");
  EXPECT_EQ(end_of(base().option("--timeout", "0.1"), {"sleep", "100"}), "timeout -");
  EXPECT_EQ(end_of(base().option("--limit", "cpu_seconds=0.1"), {kHog, "spin"}), "cpu -");
  EXPECT_EQ(end_of(base().deny("dns").kill_on_violation(), {kTrier, "socket"}), "violation socket");
  EXPECT_EQ(sbx_end_name(static_cast<sbx_end>(7)), nullptr);
}

TEST_F(Capturing, ThePeakIsNeverTheCallers) {
  const std::vector<char> ballast(200 << 20, 1);
  asm volatile("" : : "r"(ballast.data()) : "memory");
  const uint64_t peak = base().capture({kHog, "eat", "100"}).peak_memory;
  EXPECT_TRUE(peak >= 100U << 20 && peak < 150U << 20) << peak;
  EXPECT_LT(base().spawn({"true"}).outcome().peak_memory, 100U << 20);
}

TEST_F(Capturing, AKilledSandboxStillSaysWhatItUsedAndWrote) {
  const Prepared prepared = base().prepare();
  for (const bool is_direct : {false, true}) {
    const std::string ready = top_.at(is_direct ? "direct" : "asked");
    Child child = prepared.spawn_measured({"sh", "-c", R"("$0" spin 0.2; echo >"$1"; exec sleep 1000)", kHog, ready});
    ASSERT_TRUE(eventually([&] { return std::filesystem::exists(ready); }));
    EXPECT_FALSE(child.wait_for(10ms) || child.outcome(0ms));
    is_direct ? static_cast<void>(kill(child.pid(), SIGKILL)) : child.signal(SIGKILL);
    EXPECT_EQ(child.wait_for(100s), 128 + SIGKILL);
    EXPECT_TRUE(child.outcome().end == End::signal && child.outcome().cpu_seconds >= 0.2) << is_direct;
  }
}

TEST_F(Capturing, APlainSpawnHasAnOutcomeToo) {
  const auto spent = base().option("--limit", "cpu_seconds=1").spawn({kHog, "spin"}).outcome();
  EXPECT_EQ(spent.end, End::cpu);
  // The kernel's limit goes by ticks, and on a busy machine comes well before a true second.
  EXPECT_GT(spent.cpu_seconds, 0.25);
  EXPECT_GT(spent.wall_seconds, 0.25);
  EXPECT_FALSE(spent.exact);
  EXPECT_EQ(base().option("--timeout", "0.1").spawn({"sleep", "100"}).outcome().end, End::timeout);
  EXPECT_EQ(base().option("--timeout", "100").spawn({"sh", "-c", "exit 124"}).outcome().status, 124);
}

TEST_F(Capturing, WarningsAfterTheStartReachTheThreadThatWaits) {
  std::string heard;
  const auto hear = [](const char* message, void* data) { static_cast<std::string*>(data)->append(message); };
  EXPECT_EQ(base().option("--limit", "cpu_seconds=0.1").on_warning(hear, &heard).run({kHog, "spin"}), 128 + SIGKILL);
  EXPECT_EQ(heard, "a process was killed at the limit of cpu_seconds");
}

TEST_F(Capturing, ItWorksWhereSigchldIsIgnored) {
  std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(base().capture({"sh", "-c", "exit 5"}).status, 5);
  std::signal(SIGCHLD, SIG_DFL);
}

TEST_F(Capturing, TheSandboxEndsWithItsCaller) {
  const std::string pid_file = top_.at("pid");
  const pid_t caller = fork();
  if (caller == 0)
    _exit(base().capture({"sh", "-c", R"(echo $$ >"$0"; exec sleep 1000)", pid_file}).signal.value_or(0));
  std::string program;
  EXPECT_TRUE(eventually([&] { return static_cast<bool>(std::ifstream(pid_file) >> program); }));
  kill(caller, SIGKILL);
  waitpid(caller, nullptr, 0);
  EXPECT_TRUE(eventually([&] { return !std::filesystem::exists("/proc/" + program); }));
}

TEST_F(Capturing, ManyThreadsLeakNothing) {
  const Prepared prepared = base().prepare();
  std::atomic<int> matched = 0;
  const auto storm = [&](int each) {
    std::array<std::jthread, 8> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int round = 0; round < each; ++round) {
          const std::string word = std::to_string(gettid()) + std::to_string(round);
          matched += prepared.capture({"cat"}, {word}).out == word ? 1 : 0;
        }
      });
    }
  };
  storm(2);
  const auto before = held();
  const size_t heap_before = mallinfo2().uordblks;
  storm(20);
  EXPECT_EQ(matched, 8 * 22);
  EXPECT_EQ(held(), before);
  EXPECT_LT(mallinfo2().uordblks, heap_before + 65536);
}

TEST_F(Capturing, ChildrenThatTheCallerReapsAreForgotten) {
  const Prepared prepared = base().option("--timeout", "100").prepare();
  for (int round = 0; round < 100; ++round) ASSERT_GT(waitpid(prepared.spawn({"true"}).pid(), nullptr, 0), 0);
  EXPECT_LE(held().first, 64);
}

}  // namespace
}  // namespace sbx::testing
