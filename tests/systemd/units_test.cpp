// Services under a real systemd. They change the system, so only a guest runs them.
#include "support/end_to_end.hpp"
#include "support/listener.hpp"
#include "util/files.hpp"

namespace sbx::testing {
namespace {

struct Way {
  const char* name;
  const char* settings;  // a script that prints them
};

void PrintTo(const Way& way, std::ostream* stream) { *stream << way.name; }  // NOLINT(readability-identifier-naming)

constexpr Way kWays[] = {
    {"Launcher", "echo ExecStart=$PREFIX/bin/sbx-launch --policy $PWD/p.json -- $DAEMON"},
    {"Supervisor",
     "echo NotifyAccess=all; echo ExecStart=$PREFIX/bin/sbx-launch --policy $PWD/p.json --pid-ns --private-dev -- "
     "$DAEMON"},
    {"Cgroup",
     "echo NotifyAccess=all; echo Delegate=yes; "
     "echo ExecStart=$PREFIX/bin/sbx-launch --policy $PWD/p.json --limit memory=50M -- $DAEMON"},
    {"Variables", "sbx env --format systemd --policy p.json -- $DAEMON"},
};

class Systemd : public EndToEnd {
 protected:
  void SetUp() override { ASSERT_EQ(become_root() + output_of("cat /proc/1/comm"), "systemd"); }

  bool soon_prints(const std::string& script, std::string_view expected) const {
    return eventually([&] { return static_cast<bool>(prints(script, expected)); });
  }
};

class Units : public Systemd, public ::testing::WithParamInterface<Way> {
 protected:
  void TearDown() override { sh("systemctl stop $UNIT.socket $UNIT.service"); }
};

INSTANTIATE_TEST_SUITE_P(By, Units, ::testing::ValuesIn(kWays), [](const auto& way) { return way.param.name; });

TEST_P(Units, AreActivatedReadyReloadedWatchedAndStopped) {
  const std::string unit = text_of("trial-{}", GetParam().name);
  const uint16_t port = TcpListener().port;
  set("UNIT", unit);
  set("DAEMON", output_of("echo $PREFIX/bin/notifier $PWD/settings"));
  set("ASK", text_of("/busybox nc 127.0.0.1 {}", port));
  write("p.json", R"({"extends": "service", "paths": {"${POLICY_DIR}/settings": "r"}})");
  write("settings", text_of("{} {}", unit, at("note")));
  write_new_file("/run/systemd/system/" + unit + ".socket", text_of("[Socket]\nListenStream=127.0.0.1:{}\n", port));
  write_new_file("/run/systemd/system/" + unit + ".service",
                 text_of("[Service]\nType=notify\nUser=tester\nWatchdogSec=4\nLimitCORE=0\n"
                         "ExecReload=/busybox kill -HUP $MAINPID\n{}\n",
                         output_of(GetParam().settings)));
  ASSERT_WORKS("chmod -R go+rX $TOP; systemctl start $UNIT.socket");

  ASSERT_TRUE(prints("$ASK", unit + " confined")) << sh("journalctl -n 20");
  EXPECT_TRUE(soon_prints("systemctl is-active $UNIT", "active"));
  EXPECT_TRUE(soon_prints("journalctl -o cat -t notifier | grep $UNIT", "serving " + unit));
  const std::string fed = output_of("systemctl show -P WatchdogTimestampMonotonic $UNIT");
  EXPECT_TRUE(eventually([&] { return output_of("systemctl show -P WatchdogTimestampMonotonic $UNIT") != fed; }));

  ASSERT_WORKS("echo reloaded $PWD/note >settings; systemctl reload $UNIT");
  EXPECT_TRUE(soon_prints("$ASK", "reloaded confined"));
  ASSERT_WORKS("systemctl restart $UNIT");
  EXPECT_PRINTS("$ASK", "reloaded confined");
  EXPECT_PRINTS("systemctl kill --kill-whom=main -s USR1 $UNIT; systemctl is-active $UNIT", "active");
  EXPECT_TRUE(soon_prints("systemctl show -P Result $UNIT", "watchdog"));
  EXPECT_TRUE(soon_prints("find /sys/fs/cgroup -name $UNIT.service", ""));
}

TEST_F(Systemd, AServiceWithoutDelegationIsToldWhatToAdd) {
  const Outcome refused =
      sh_or_refusal("systemd-run -qP --uid tester $PREFIX/bin/sbx --limit memory=50M /bin/echo ran");
  EXPECT_EQ(refused.status, 125);
  EXPECT_SAYS(refused.err, "Delegate=yes");
}

}  // namespace
}  // namespace sbx::testing
