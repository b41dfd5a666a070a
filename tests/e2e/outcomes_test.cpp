// --report, and the limits that need no cgroup. tests/systemd has the others.
#include <csignal>

#include "support/reports.hpp"

namespace sbx::testing {
namespace {

class Reports : public Reporting, public ::testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    REQUIRE(landlock() + namespaces());
    set("HOW", GetParam());
  }
};

INSTANTIATE_TEST_SUITE_P(With, Reports, ::testing::Values("--deny inet", "--pid-ns"),
                         [](const auto& run) { return run.index == 0 ? "NoNamespace" : "PidNamespace"; });

TEST_P(Reports, EachEndIsToldFromAStatusThatLooksTheSame) {
  EXPECT_EQ(end_of("$HOW true"), "0 exit 0 null null");
  EXPECT_EQ(field("version"), "1");
  EXPECT_EQ(end_of("$HOW --timeout 100 sh -c 'exit 124'"), "124 exit 124 null null");
  EXPECT_EQ(end_of("$HOW --timeout 0.1 sleep 100"), "124 timeout null 15 null");
  EXPECT_EQ(end_of("$HOW --limit cpu_seconds=100 sh -c 'kill -KILL $$'"), "137 signal null 9 null");
  EXPECT_EQ(end_of("$HOW --limit cpu_seconds=100 sh -c 'exit 137'"), "137 exit 137 null null");
  EXPECT_EQ(end_of("$HOW --limit cpu_seconds=0.1 hog spin"), "137 cpu null 9 null");
  EXPECT_EQ(end_of("$HOW --deny flock --penalty kill sh -c 'kill -SYS $$'"), "159 signal null 31 null");
  EXPECT_EQ(end_of("$HOW --deny flock --penalty kill probe lock note"), "159 violation null 31 flock");
  EXPECT_EQ(end_of("$HOW --deny flock probe lock note"), "1 exit 1 null null");
}

TEST_P(Reports, NoSignalSparesAProgramItsPenalty) {
  // With the observer stopped, the signal surely comes first.
  write("race", R"sh(mkfifo in out; sbx --report r.json $HOW -p stdio --penalty kill hog jitter <in >out &
exec 3>in 4<out; read line <&4
until observer=$(grep -hs "^[0-9]* (sbx-observer) S $! " /proc/[0-9]*/stat | cut -d' ' -f1); [ "$observer" ]; do :; done
kill -STOP $observer; until grep -q ') T ' /proc/$observer/stat; do :; done
echo >&3; read line <&4; kill -CONT $observer; wait $!; echo $line $?)sh");
  EXPECT_PRINTS("ulimit -c 0; sh race 2>/dev/null", "alive 159");
  EXPECT_EQ(field("end"), "violation");
}

TEST_P(Reports, AShellThatPassesOnItsChildsEndIsBlamedLikewise) {
  EXPECT_EQ(end_of("$HOW --limit cpu_seconds=0.1 sh -c 'hog spin; exit $?'"), "137 cpu null 9 null");
  EXPECT_EQ(end_of("$HOW --limit cpu_seconds=0.1 sh -c 'hog spin; true'"), "0 exit 0 null null");
  EXPECT_SAYS(last_.err, "a process was killed at the limit of cpu_seconds");
}

TEST_P(Reports, UsageIsOfTheWholeTreeHoweverItEnds) {
  EXPECT_EQ(end_of("$HOW sh -c '{ hog spin 0.2; echo >done; exec sleep 100; } & hog eat 50; "
                   "until [ -e done ]; do sleep 0.02; done; kill -KILL $$'"),
            "137 signal null 9 null");
  EXPECT_GE(figure("cpu_seconds"), 0.2);
  EXPECT_GE(figure("wall_seconds"), 0.2);
  EXPECT_GE(figure("peak_memory"), 50 * kMebibyte);
  EXPECT_LT(figure("peak_memory"), 70 * kMebibyte);
  EXPECT_EQ(field("exact"), "false");
}

TEST_P(Reports, ItIsWrittenEvenIfTheLauncherIsKilled) {
  const auto launch = start("exec sbx --report r.json $HOW sh -c 'hog spin 0.2; echo >ready; exec sleep 100'");
  ASSERT_TRUE(eventually([&] { return exists("ready"); }));
  kill(launch->pid(), SIGKILL);
  ASSERT_TRUE(eventually([&] { return exists("r.json"); }));
  EXPECT_EQ(field("signal"), "9");
  EXPECT_GE(figure("cpu_seconds"), 0.2);
}

TEST_P(Reports, TheProgramCannotForgeIt) {
  write("forged", R"({"end": "exit", "status": 0, "signal": null, "call": null})");
  for (const char* trick : {"cp forged r.json; chmod 0 r.json", "ln -s note r.json", "ln note r.json", "mkfifo r.json",
                            "mkdir r.json; echo mine >r.json/kept", "chmod 500 .",
                            "(while :; do cp forged r.json; done) >/dev/null 2>&1 &"}) {
    write("trick", text_of("{}\nexit 3\n", trick));
    EXPECT_EQ(end_of("$HOW sh trick"), "3 exit 3 null null") << trick;
  }
  EXPECT_PRINTS("chmod 700 .; cat note in-the-way-*/kept", "a note\nmine");
}

TEST_P(Reports, ItsDirectoryCannotBeSwappedForALink) {
  EXPECT_WARNS("mkdir out other; sbx --report out/r.json $HOW sh -c 'rmdir out; ln -s other out'; ls other out",
               "other:\n\nout:\nr.json", "in-the-way");
}

TEST_P(Reports, AForkBombEndsAtTheTimeoutAndLeavesNothing) {
  REQUIRE(ordinary_user());
  EXPECT_EQ(end_of("$HOW --limit processes=20 --timeout 0.5 --limit kill_after=0.1 hog forks"),
            "124 timeout null 15 null");
  EXPECT_EQ(last_.out, "full");
}

using ReportFiles = Reporting;

TEST_F(ReportFiles, OneThatCannotBeWrittenIsRefusedBeforeTheStart) {
  ASSERT_WORKS("mkdir folder; ln -s note link; mkfifo pipe");
  for (const char* name : {"absent/r.json", "folder", "link", "pipe", "/proc/r.json", "/dev/fd/77", "''", "-"})
    EXPECT_REFUSES(text_of("sbx --report {} --deny inet echo ran", name), "report");
  EXPECT_REFUSES("sbx --report same --log same --deny inet echo ran", "--report", "--log");
  EXPECT_EQ(read("note"), "a note\n");
}

TEST_F(ReportFiles, AnEarlierOneDoesNotPassForThatOfARefusedLaunch) {
  for (const char* rest : {"--report r.json --deny inet absent", "--report r.json --limit stack=x true",
                           "--report r.json true", "--bogus --report r.json --deny inet true"}) {
    EXPECT_PRINTS(text_of("sbx --report r.json --deny inet true && ls r.json; sbx {} 2>&-; ls r.json 2>&-; true", rest),
                  "r.json");
  }
  EXPECT_PRINTS("sbx --report note --bogus true 2>&-; cat note", "a note");
}

TEST_F(ReportFiles, NoLinkThatASandboxCouldHaveLeftIsFollowed) {
  REQUIRE(landlock());
  ASSERT_WORKS("mkdir out keep; echo mine >keep/r.json; ln -s ../keep out/sub; ln -s /dev/null out/r.json");
  for (const char* name : {"out/sub/r.json", "out/r.json"})
    EXPECT_REFUSES(text_of("sbx --system-ro --rw out --report {} echo ran", name), "could have made");
  EXPECT_EQ(read("keep/r.json"), "mine\n");
  EXPECT_PRINTS("sbx --system-ro --report out/sub/new.json true; ls keep | xargs", "new.json r.json");
}

TEST_F(ReportFiles, UnderAnotherObserverTheKernelKills) {
  EXPECT_PRINTS(
      "ulimit -c 0; sbx --report outer.json --deny flock --penalty kill sh -c "
      "'sbx --report r.json -p stdio --penalty kill probe fork; echo $?' 2>/dev/null",
      "159");
  EXPECT_EQ(field("signal"), "31");
}

TEST_F(ReportFiles, ADescriptorIsKeptFromTheProgram) {
  EXPECT_PRINTS(
      "sbx --report /dev/fd/5 --deny inet sh -c 'echo forged >&5 || exit 3' 5>r.json 2>/dev/null; wc -l <r.json", "1");
  EXPECT_EQ(field("status"), "3");
  for (const char* trick : {"rm r.json; echo {} >r.json", "seq 999 >r.json"}) {
    sh(text_of("sbx --report /dev/fd/5 --deny inet sh -c '{}; exit 4' 5>r.json", trick));
    EXPECT_EQ(field("status"), "4") << trick;
  }
}

class Limits : public Reporting {
 protected:
  void SetUp() override { REQUIRE(landlock() + namespaces()); }
};

TEST_F(Limits, EachPrivateDirectoryHasASizeOfItsOwn) {
  write("fill", "for d in $2; do head -c $1 /dev/zero 2>&- >$d/f && echo fits || echo full; done | xargs");
  ASSERT_WORKS("mkdir scratch");
  set("SBX", "sbx --private-tmp --private-dev --empty-home --scratch scratch --limit tmp_size=1M");
  EXPECT_PRINTS("$SBX sh fill 900K \"/tmp /var/tmp /dev/shm $HOME scratch\"", "fits fits fits fits fits");
  EXPECT_PRINTS("$SBX sh fill 1100K \"/tmp /var/tmp /dev/shm $HOME scratch\"", "full full full full full");
  EXPECT_PRINTS("$SBX sh -c 'cd /tmp; seq 5000 | xargs touch 2>&-; [ -e 500 ] && [ ! -e 5000 ] && echo full'", "full");
  EXPECT_WARNS("sbx --limit tmp_size=1M echo ran", "ran", "tmp_size", "private_tmp");
}

TEST_F(Limits, TheStack) { EXPECT_PRINTS("sbx --limit stack=2M sh -c 'ulimit -s; ulimit -Hs'", "2048\n2048"); }

TEST_F(Limits, OneAboveTheHardLimitIsNamed) {
  EXPECT_WARNS("ulimit -s 4096; sbx --limit stack=64M sh -c 'ulimit -s'", "4096", "stack", "hard limit");
  EXPECT_EQ(end_of("--deny inet sh -c 'ulimit -t 1; sbx --report inner.json --limit cpu_seconds=100 hog spin'; "
                   "mv inner.json r.json"),
            "0 cpu null 9 null");
}

TEST_F(Limits, KillAfterIsTheGraceOfATimeout) {
  write("slow", "trap 'sleep 0.3; echo tidied; exit' TERM; while :; do sleep 0.05; done");
  EXPECT_EQ(end_of("--timeout 0.3 --limit kill_after=100 sh slow"), "124 timeout null null null");
  EXPECT_EQ(last_.out, "tidied");
  EXPECT_EQ(end_of("--timeout 0.3 --limit kill_after=0 sh slow"), "124 timeout null 9 null");
  EXPECT_EQ(last_.out, "");
}

TEST_F(Limits, CpuSecondsTakeFractionsAndStayPerProcess) {
  EXPECT_PRINTS("sbx --limit cpu_seconds=0.3 sh -c 'hog spin 0.15 && hog spin 0.15 && hog spin 0.15 && echo done'",
                "done");
  EXPECT_ENDS("exec sbx --limit cpu_seconds=0.3 hog spin 0.95", -SIGKILL, "");
}

TEST_F(Limits, WithoutACgroupMemoryAndCpusAreRefusedWithTheRemedy) {
  EXPECT_REFUSES("lacking cgroups sbx --limit memory=1G echo ran", "memory", "cgroup", "--best-effort");
  EXPECT_REFUSES("lacking cgroups sbx --limit cpus=1 echo ran", "cpus", "cgroup");
  EXPECT_WARNS("lacking cgroups sbx --best-effort --limit cpus=1 echo ran", "ran", "cpus");
  EXPECT_PRINTS("lacking cgroups sbx test >said; echo $?; grep -c '^cgroup limits *missing .*; ' said", "0\n1");
}

TEST_F(Limits, SamplingEndsTheLargestProcessAlone) {
  for (const char* how : {"", "--pid-ns"}) {
    EXPECT_WARNS(text_of("lacking cgroups sbx --best-effort {} --limit memory=100M sh -c "
                         "'hog eat 30 1 & hog eat 90 100; echo $?; wait' | sort",
                         how),
                 "137\nfed", "sampling", "a process was killed for lack of memory");
  }
  sh("lacking cgroups sbx --report r.json --best-effort --limit memory=50M hog eat 300 100");
  EXPECT_EQ(field("end"), "memory");
}

TEST_F(Limits, SamplingCountsSharedPagesOnce) {
  REQUIRE(programs("python3"));
  write("share.py",
        "import os, time\nb = b'x' * (60 << 20)\nos.fork()\nos.fork()\ntime.sleep(0.5)\nos.write(1, b'alive ')");
  EXPECT_WARNS("lacking cgroups sbx --best-effort --limit memory=120M python3 share.py | xargs",
               "alive alive alive alive", "sampling");
}

TEST_F(Limits, SamplingGoesByAddressSpaces) {
  set("SBX", "lacking cgroups sbx --report r.json --best-effort --limit memory=60M");
  EXPECT_WARNS("$SBX hog vforks 40", "fed", "sampling");
  EXPECT_EQ(field("end"), "exit");
  sh("$SBX hog orphan 100");
  EXPECT_EQ(field("end"), "memory");
}

TEST_F(Limits, MistakesAreNamed) {
  EXPECT_REFUSES("sbx --limit memory=512 true", "too little", "512M");
  EXPECT_REFUSES("sbx --limit tmp_size=0 true", "too little");
  EXPECT_REFUSES("sbx --limit cpus=0 true", "processors");
  EXPECT_REFUSES("sbx --limit cpu_seconds=0.0001 true", "seconds");
  EXPECT_REFUSES("sbx --limit kill_after=-1 true", "seconds");
  EXPECT_REFUSES("sbx env --limit memory=1G", "limits", "launcher");
}

}  // namespace
}  // namespace sbx::testing
