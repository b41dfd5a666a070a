// The limits that take a cgroup. The guest runs these from a login session, from a delegated service, and as root.
#include <csignal>

#include "support/reports.hpp"

namespace sbx::testing {
namespace {

class Cgroups : public Reporting {
 protected:
  void SetUp() override { own_cgroup_ = output_of("cat /proc/self/cgroup"); }

  void TearDown() override {
    std::string left;
    EXPECT_TRUE(eventually([&] { return (left = output_of("find /sys/fs/cgroup -name 'sbx-*' 2>&-; true")).empty(); }))
        << left;
    EXPECT_PRINTS("cat /proc/self/cgroup", own_cgroup_);
  }

  std::string own_cgroup_;
};

TEST_F(Cgroups, TheSelfTestSaysThatTheyWork) {
  EXPECT_PRINTS("sbx test | grep '^cgroup limits' | cut -c 20-27", "verified");
}

TEST_F(Cgroups, AMemoryHogIsEndedAndCountedExactly) {
  EXPECT_EQ(end_of("--limit memory=40M hog eat 20"), "0 exit 0 null null");
  EXPECT_EQ(field("exact"), "true");
  EXPECT_GE(figure("peak_memory"), 20 * kMebibyte);
  EXPECT_EQ(end_of("--limit memory=40M hog eat 200"), "137 memory null 9 null");
  EXPECT_LE(figure("peak_memory"), 41 * kMebibyte);
}

TEST_F(Cgroups, MemoryIsForTheWholeTreeAndTheLargestDies) {
  EXPECT_PRINTS("sbx --pid-ns --limit memory=100M hog eat 30", "fed");
  EXPECT_WARNS(
      "sbx --pid-ns --limit memory=40M sh -c 'hog eat 15 1000 & until grep -q \"^RssAnon:.*1[5-9]... kB\" "
      "/proc/$!/status; do sleep 0.1; done; hog eat 30; echo $?; kill $! && echo spared'",
      "137\nspared", "a process was killed for lack of memory");
}

TEST_F(Cgroups, PrivateFilesCountAsMemory) {
  EXPECT_EQ(end_of("--private-tmp --limit memory=20M dd if=/dev/zero of=/tmp/f bs=1M count=100"),
            "137 memory null 9 null");
}

TEST_F(Cgroups, CpusAreAShareOfTheTime) {
  EXPECT_EQ(end_of("--limit cpus=0.1 sh -c 'hog spin 0.1 & hog spin 0.1; wait'"), "0 exit 0 null null");
  EXPECT_GE(figure("cpu_seconds"), 0.2);
  EXPECT_GE(figure("wall_seconds"), 5 * figure("cpu_seconds"));
}

TEST_F(Cgroups, AForkBombIsHeldWhoeverStartsIt) {
  EXPECT_EQ(end_of("--limit memory=100M --limit processes=10 --timeout 3 --limit kill_after=0 hog forks").substr(0, 11),
            "124 timeout");
  EXPECT_EQ(last_.out, "full");
}

TEST_F(Cgroups, TheProgramCanNeitherChangeNorLeaveIt) {
  write("escape",
        "own=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)\n"
        "{ echo max >$own/memory.max; echo -memory >$own/../cgroup.subtree_control; mkdir $own/../../free\n"
        "for up in ../../free ../../sbx-outside ../.. ..; do echo $$ >$own/$up/cgroup.procs; done; } 2>/dev/null\n"
        "cat $own/memory.max; exec hog eat 100");
  for (const char* how : {"", "--ro /"}) {
    EXPECT_EQ(end_of(text_of("{} --limit memory=40M sh escape", how)), "137 memory null 9 null") << how;
    EXPECT_EQ(last_.out, "41943040");
  }
  EXPECT_REFUSES("sbx --ro / --rw /sys/fs/cgroup --limit memory=40M true", "lift its own limits");
}

TEST_F(Cgroups, NoneStaysAfterSigkill) {
  set("WAITING", "sbx --limit memory=40M sh -c");
  const auto launch = start("exec $WAITING 'echo >ready; exec sleep 1000'");
  ASSERT_TRUE(eventually([&] { return exists("ready"); }));
  kill(launch->pid(), SIGKILL);
  EXPECT_TRUE(eventually([&] { return output_of("find /sys/fs/cgroup -name 'sbx-sandbox-*' 2>&-; true").empty(); }));

  // With the init gone too, it is for systemd or the next launch to sweep up.
  const auto group = start("exec $WAITING 'echo >again; exec sleep 1000'");
  ASSERT_TRUE(eventually([&] { return exists("again"); }));
  kill(-group->pid(), SIGKILL);
  group->finish();
  EXPECT_WORKS("sleep 0.5; $WAITING true");
}

// A cgroup that a fault has left behind goes with the next launch.
TEST_F(Cgroups, AfterAFailedCallTheLimitHoldsOrNothingRuns) {
  set("STEPS", R"(echo mkdir mkdirat flock write >../armed
      $FAIL sbx --limit memory=40M sh -c 'read -r own </proc/self/cgroup; cat /sys/fs/cgroup${own#0::}/memory.max')");
  EXPECT_PRINTS(R"(sweep.sh "$STEPS")", "41943040");
}

TEST_F(Cgroups, LaunchesAtOnceEachGetTheirOwn) {
  EXPECT_PRINTS(
      "{ for n in 21 22 23 24; do sbx --limit memory=${n}M sh -c "
      "'echo $(($(cat /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/memory.max) >> 20))' & done; wait; } | sort | "
      "xargs",
      "21 22 23 24");
}

// The kernel moves no process that is ending, and this one takes its time over that.
TEST_F(Cgroups, NoneStaysForAProcessThatEndsAtTheSameTime) {
  EXPECT_PRINTS(R"(nice -n 10 hog eat 200 1000 & hog=$!
      until grep -q '^RssAnon:.*20.... kB' /proc/$hog/status; do sleep 0.1; done
      { sbx --limit memory=40M sh -c 'echo >ready; until test -e done; do :; done; echo ran' & } >out
      until test -e ready; do sleep 0.1; done
      kill -KILL $hog; : >done; wait; cat out)",
                "ran");
}

TEST_F(Cgroups, AProcessThatEndsAtTheSameTimeGetsNoLaunchRefused) {
  EXPECT_PRINTS(R"(nice -n 19 hog eat 300 1000 &
      until grep -q '^RssAnon:.*30.... kB' /proc/$!/status; do sleep 0.1; done
      kill -KILL $!; until ! grep -qs ^RssAnon /proc/$!/status; do sleep 0.01; done
      sbx --limit memory=40M echo ran; wait)",
                "ran");
}

// Four lanes launch in turn, and every other launch is killed, each at another moment.
TEST_F(Cgroups, AStormLeavesNone) {
  EXPECT_PRINTS(R"(for lane in 1 2 3 4; do
        for turn in 0 1 2; do
          timeout --foreground -s KILL $turn.$((lane * 2)) sbx --pid-ns --limit memory=40M sleep 1000
          sbx --pid-ns --limit memory=40M echo ran
        done &
      done | grep -c ran; sbx --limit memory=40M true)",
                "12");
}

TEST_F(Cgroups, TheLibraryGetsOneToo) {
  write("p.json", R"({"limits": {"memory": "30M"}})");
  EXPECT_PRINTS("through spawn p.json hog eat 10", "fed");
  EXPECT_WARNS("through spawn p.json hog eat 100; echo $?", "137", "for lack of memory");
}

}  // namespace
}  // namespace sbx::testing
