// What a watched program leaves running keeps working, whatever becomes of the launcher.
#include "support/end_to_end.hpp"
#include "support/logs.hpp"
#include "support/terminal.hpp"
#include "util/files.hpp"

namespace sbx::testing {
namespace {

class WatchedDaemons : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(landlock() + namespaces() + programs("setsid"));
    // For each line that it gets, it tries what is allowed and what is not.
    write("daemon", "exec >out 2>&1 <in; while read line; do probe read note; probe socket; done; echo ended");
    ASSERT_WORKS("mkfifo in");
    requests_ = open_path(at("in").c_str(), O_RDWR);
  }

  static std::string launch(const std::string& watching, const std::string& then = {}) {
    return text_of("sbx {} sh -c 'setsid sh daemon & until [ -e out ]; do sleep 0.01; done; {}'", watching, then);
  }

  std::string answer() {
    const size_t before = exists("out") ? read("out").size() : 0;
    write_all(requests_.get(), "\n");
    EXPECT_TRUE(eventually([&] { return exists("out") && std::ranges::count(read("out").substr(before), '\n') == 2; }));
    return read("out").substr(before);
  }

  // Those of this test, by the directory of its that their environment names.
  std::vector<pid_t> observers() const {
    std::vector<pid_t> found;
    const std::vector<std::string> names = list_directory("/proc").value();
    for (const std::string& pid : names) {
      const auto file = [&](const char* name) {
        return read_small_file(text_of("/proc/{}/{}", pid, name)).value_or("");
      };
      if (file("comm") == "sbx-observer\n" && file("cmdline").find(top_.path()) != std::string::npos)
        found.push_back(std::stoi(pid));
    }
    return found;
  }

  void expect_nothing_left() {
    requests_ = {};
    EXPECT_TRUE(eventually([&] { return read("out").ends_with("ended\n") && observers().empty(); }));
  }

  static constexpr const char* kExplaining = "--explain --deny 'inet dns' --cwd $PWD";
  Fd requests_;
};

TEST_F(WatchedDaemons, AfterTheLauncherIsInterruptedOrKilled) {
  for (const int signal : {SIGINT, SIGHUP, SIGKILL}) {
    requests_ = open_path(at("in").c_str(), O_RDWR);
    const auto launcher = start("rm -f out; exec " + launch(kExplaining) + " 2>said");
    ASSERT_TRUE(eventually([&] { return read("said").find("still watching") != std::string::npos; }));
    EXPECT_EQ(answer(), "ok\nEPERM\n");
    launcher->signal(signal);
    EXPECT_EQ(launcher->finish().status, signal == SIGKILL ? -SIGKILL : 0);
    EXPECT_EQ(answer(), "ok\nEPERM\n");
    EXPECT_EQ(observers().size(), 1U);
    expect_nothing_left();
    ASSERT_WORKS("rm said");
  }
}

TEST_F(WatchedDaemons, AfterItsWholeGroupIsKilled) {
  const auto launcher = start("exec " + launch(kExplaining, "sleep 99"));
  EXPECT_EQ(answer(), "ok\nEPERM\n");
  kill(-launcher->pid(), SIGKILL);
  launcher->finish();
  // Unless the init was quick enough to end it first.
  if (write_all(requests_.get(), "\n"); !eventually([&] { return observers().empty() || read("out").size() > 9; }))
    FAIL();
  EXPECT_EQ(read("out").find("not implemented"), std::string::npos);
  requests_ = {};
  EXPECT_TRUE(eventually([&] { return observers().empty(); }));
}

TEST_F(WatchedDaemons, LearnWritesItsPolicyWhenItIsInterrupted) {
  const auto launcher = start("exec " + launch("learn -o $PWD/p.json") + " 2>said");
  EXPECT_EQ(answer(), "ok\nok\n");
  ASSERT_TRUE(eventually([&] { return read("said").find("still watching") != std::string::npos; }));
  launcher->signal(SIGINT);
  EXPECT_EQ(launcher->finish().status, 0);
  EXPECT_SAYS(read("p.json"), " inet ");
  EXPECT_EQ(answer(), "ok\nok\n");
  expect_nothing_left();
}

TEST_F(WatchedDaemons, WhileTheLauncherIsStopped) {
  REQUIRE(programs("bash"));
  Terminal terminal(invocation("exec bash --norc -i"));
  terminal.type(launch(kExplaining, "exec cat") + '\n');
  EXPECT_EQ(answer(), "ok\nEPERM\n");
  terminal.type("\032");
  ASSERT_TRUE(terminal.shows("Stopped"));
  EXPECT_EQ(answer(), "ok\nEPERM\n");
  terminal.type("fg\n");
  EXPECT_TRUE(terminal.shows("while the launcher was stopped"));
  EXPECT_EQ(answer(), "ok\nEPERM\n");
  terminal.type("\004");
  expect_nothing_left();
}

TEST_F(WatchedDaemons, WithALogTheLauncherReturnsAndTheWatchGoesOn) {
  EXPECT_ENDS(launch("--explain --log $TOP/log --deny 'inet dns'", "exit 3") + " 3>&1", 3, "");
  EXPECT_EQ(answer(), "ok\nEPERM\n");
  expect_nothing_left();
  ASSERT_TRUE(eventually([&] { return read("../log").find(R"("status": 3)") != std::string::npos; }));
  EXPECT_EQ(LogLines(read("../log")).count("denied", "AF_INET"), 1U);
}

TEST_F(WatchedDaemons, WithoutAnyObserverDenialsStayDenials) {
  write("daemon", "exec >out <in; while read line; do true <note && echo ok || echo no; echo; done 2>&-");
  const auto launcher = start("exec 2>said " + launch(kExplaining));
  // Until the program itself has ended, the daemon would go with a killed launcher.
  ASSERT_TRUE(eventually([&] { return read("said").find("still watching") != std::string::npos; }));
  EXPECT_EQ(answer(), "ok\n\n");
  const std::vector<pid_t> understudies = observers();
  ASSERT_EQ(understudies.size(), 1U);
  kill(understudies[0], SIGKILL);
  EXPECT_EQ(answer(), "ok\n\n");
  launcher->signal(SIGKILL);
  launcher->finish();
  EXPECT_EQ(answer(), "no\n\n");
}

}  // namespace
}  // namespace sbx::testing
