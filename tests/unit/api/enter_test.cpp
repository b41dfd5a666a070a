// Each test confines a child of its own.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <pwd.h>
#include <sbx/pledge.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <sbx/sbx.hpp>

#include "landlock/ruleset.hpp"
#include "support/scratch.hpp"

// For the child, which cannot report through GoogleTest.
#define CHECK(condition) \
  if (!(condition)) _exit(dprintf(2, "line %d: %s (%s)\n", __LINE__, #condition, sbx_pledge_error()) > 0 ? 1 : 2)

namespace sbx::testing {
namespace {

class Entering : public ::testing::Test {
 protected:
  void SetUp() override {
    if (landlock::query_abi() <= 0) GTEST_SKIP() << "needs Landlock";
    top_.write("open/file", "");
    top_.write("closed/file", "");
  }

  template <typename Body>
  void in_child(Body body) {
    const pid_t pid = fork();
    if (pid == 0) {
      CHECK(chdir(top_.path().c_str()) == 0);
      body();
      _exit(0);
    }
    int status = -1;
    waitpid(pid, &status, 0);
    EXPECT_EQ(status, 0);
  }

  static bool opens(const char* path, int flags = O_RDONLY) { return open(path, flags) >= 0; }
  static bool has_network() { return socket(AF_INET, SOCK_STREAM, 0) >= 0; }
  static bool fails_with(int error, int result) { return result == -1 && errno == error; }

  Scratch top_;
};

TEST_F(Entering, PromisesOnlyNarrow) {
  in_child([] {
    CHECK(fails_with(EINVAL, pledge("stdio odd", nullptr)) && has_network());
    CHECK(pledge("stdio rpath inet error", nullptr) == 0 && has_network());
    CHECK(pledge("stdio inet", nullptr) == 0 && !opens("open/file") && has_network());
    CHECK(fails_with(EPERM, pledge("stdio rpath", nullptr)));
    for (int round = 0; round < 100; ++round) CHECK(pledge("stdio", nullptr) == 0 && pledge(nullptr, nullptr) == 0);
    CHECK(!has_network());
    // Not _exit(), before which ASan makes calls of its own.
    syscall(SYS_exit_group, pledge("", nullptr) == 0 && dup(0) < 0 ? 0 : 1);
  });
}

TEST_F(Entering, EarlierChildrenCanStillBeSignalled) {
  in_child([] {
    const pid_t worker = fork();
    if (worker == 0) _exit(static_cast<int>(sleep(5)));
    CHECK(pledge("stdio proc", nullptr) == 0 && kill(worker, SIGKILL) == 0);
  });
}

TEST_F(Entering, UnveilNeverEntersANamespace) {
  in_child([] {
    const auto before = std::filesystem::read_symlink("/proc/self/ns/mnt");
    CHECK(unveil("open", "rc") == 0 && unveil("open/file", "r") == 0 && unveil("closed/file", "r") == 0);
    CHECK(unlink("closed/file") == 0 && unveil(nullptr, nullptr) == 0 &&
          std::filesystem::read_symlink("/proc/self/ns/mnt") == before);
  });
}

TEST_F(Entering, ExecpromisesAreTakenOnlyWhereTheyHold) {
  in_child([] {
    CHECK(fails_with(EINVAL, pledge("stdio rpath exec", "stdio")) && has_network());
    CHECK(fails_with(EINVAL, pledge(nullptr, "stdio")));
    CHECK(pledge("stdio rpath exec", "stdio rpath exec") == 0);
    CHECK(pledge("stdio", "") == 0);
  });
}

TEST_F(Entering, UnveilTakesEffectAtTheCommit) {
  in_child([] {
    CHECK(unveil("open", "r") == 0 && opens("closed/file"));
    CHECK(unveil(nullptr, nullptr) == 0 && opens("open/file") && !opens("closed/file") &&
          !opens("open/file", O_WRONLY));
    CHECK(fails_with(EPERM, unveil("closed", "r")) && has_network());
  });
}

TEST_F(Entering, APledgeWithoutTheWordCommits) {
  in_child([] {
    CHECK(pledge("stdio rpath getpw unveil", nullptr) == 0 && unveil("open", "r") == 0 && opens("closed/file"));
    CHECK(pledge("stdio rpath getpw", nullptr) == 0 && opens("open/file") && !opens("closed/file") &&
          getpwuid(0) != nullptr);
    CHECK(fails_with(EPERM, unveil("closed", "r")));
  });
  in_child([] {
    CHECK(pledge("stdio wpath unveil", nullptr) == 0 && !opens("open/file") && unveil("open", "w") == 0);
    CHECK(pledge("stdio wpath", nullptr) == 0 && opens("open/file", O_WRONLY) && !opens("closed/file", O_WRONLY));
  });
}

TEST_F(Entering, UnveilRefusesWhatLandlockWouldIgnore) {
  in_child([] {
    CHECK(fails_with(ENOENT, unveil("absent", "r")) && fails_with(EINVAL, unveil("open", "rq")));
    CHECK(unveil("open", "rw") == 0 && fails_with(EPERM, unveil("open", "rwc")));
    CHECK(fails_with(EPERM, unveil("open/file", "r")) && fails_with(EPERM, unveil(".", "rwc")));
    CHECK(unveil("closed", "") == 0 && fails_with(EPERM, unveil(".", "r")));
  });
}

TEST_F(Entering, ThreadsThatAlreadyRunAreCoveredOrTheCallFails) {
  in_child([] {
    std::promise<void> go;
    auto escaped =
        std::async(std::launch::async, [&] { return go.get_future().wait(), opens("closed/file") || has_network(); });
    CHECK(unveil("open", "r") == 0);
    if (landlock::query_abi() < 8) {
      CHECK(fails_with(ENOSYS, pledge("stdio rpath", nullptr)) &&
            std::string(sbx_pledge_error()).find("threads") != std::string::npos);
      _exit(0);
    }
    CHECK(pledge("stdio rpath", nullptr) == 0);
    go.set_value();
    CHECK(!escaped.get());
  });
}

TEST_F(Entering, EnterAppliesThePolicyAndKeepsDescriptors) {
  in_child([] {
    const int kept = open("closed/file", O_RDONLY);
    Sandbox().allow("stdio rpath").see("open").enter();
    CHECK(opens("open/file") && !opens("closed/file") && !has_network() && fcntl(kept, F_GETFD) >= 0);
  });
}

TEST_F(Entering, WhatCannotBeEnteredIsRefusedBeforeAnythingChanges) {
  in_child([] {
    const auto refusal = [](const Sandbox& sandbox) -> std::string {
      try {
        return sandbox.enter(), "";
      } catch (const v1::Error& error) {
        return error.code() == SBX_ERROR_UNENFORCEABLE ? error.what() : "";
      }
    };
    CHECK(!refusal(Sandbox().allow("stdio").option("--pid-ns")).empty());
    std::thread(pause).detach();
    CHECK(refusal(Sandbox().allow("stdio").private_tmp()).find("threads") != std::string::npos);
    CHECK(has_network());
  });
}

}  // namespace
}  // namespace sbx::testing
