// --log
#include "support/end_to_end.hpp"
#include "support/logs.hpp"

namespace sbx::testing {
namespace {

class Logging : public EndToEnd {
 protected:
  void SetUp() override { REQUIRE(landlock() + namespaces()); }

  LogLines log(std::string_view name = "../log") const { return LogLines(read(name)); }

  // Each name lies in a directory of its own, and is long, so that no cure can stand for another.
  void write_flooder(int count) {
    write("flood.py", text_of(R"(
import os
for number in range({}):
    os.close(os.open(f"../vault/{{number}}/{{'x' * 200}}", os.O_RDONLY))
print("done"))",
                              count));
    for (int number = 0; number < count; ++number) write(text_of("../vault/{}/{}", number, std::string(200, 'x')), "");
  }
};

TEST_F(Logging, AloneItRecordsTheStartAndTheEnd) {
  EXPECT_ENDS("sbx --log ../log -p stdio probe read note", 1, "EPERM");
  EXPECT_ENDS("sbx --log ../log -v . --system-ro --timeout 0.1 sleep 9", 124, "");
  EXPECT_ENDS("exec sbx --log ../log -p stdio --penalty kill probe fork", -SIGSYS, "");
  std::vector<std::string> story;
  for (const json::Value& record : log().records) {
    EXPECT_TRUE(matches("20*-*-*T*:*:*.*Z", LogLines::text_at(record, "time")));
    for (const char* key : {"event", "version", "end", "status", "signal"}) {
      if (record.find(key) != nullptr) story.push_back(record.find(key)->text);
    }
  }
  EXPECT_EQ(join(story, " "), "start 1 end exit 1 start 1 end timeout 15 start 1 end violation 31");
  EXPECT_PRINTS("stat -c %a ../log", "600");
}

TEST_F(Logging, FindingsGoThereInPlaceOfTheTerminalAndRepeatsAreCounted) {
  const Outcome outcome = sh("sbx --explain --log ../log -v . probe each $(yes \"read $KEY\" | head -n 500) | uniq");
  EXPECT_EQ(std::pair(outcome.out, outcome.err), std::pair(std::string("EACCES"), std::string())) << outcome;
  EXPECT_EQ(log().count("denied", "*/vault/key"), 500U);
  EXPECT_EQ(log().records.size(), 4U);
  EXPECT_WORKS("sbx --explain=found --log ../log -v . probe each read $KEY; grep -q vault/key found");
  EXPECT_EQ(log().count("denied"), 501U);
}

TEST_F(Logging, RepeatsAreWrittenWhileTheProgramRuns) {
  EXPECT_WORKS(
      "mkfifo in; sbx --explain --log ../log --system-ro sh -c 'cat $KEY $KEY $KEY; read line' <in & "
      "{ until grep -q '\"count\": 2' ../log; do sleep 0.1; done; echo; } >in; wait $!");
}

TEST_F(Logging, ItSurvivesRotationAndATornLine) {
  for (const char* name : {"a", "b", "c", "d"}) write(text_of("../vault/{}", name), "");
  write("../log", R"({"time": "20)");
  write("../rotate", R"sh(
    after() { echo ../vault/$1; until grep -qs vault/$1 ../log; do sleep 0.02; done; }
    after a; mv ../log ../log.1
    after b; mv ../log ../log.2; : >../log
    after c; cp ../log ../log.3; : >../log
    after d)sh");
  EXPECT_WORKS("sh ../rotate | sbx --audit --log ../log --system-ro sh -c 'while read name; do cat $name; done'");
  const std::string first = read("../log.1");
  EXPECT_TRUE(first.starts_with("{\"time\": \"20\n{")) << first;
  EXPECT_EQ(LogLines(first.substr(first.find('\n'))).count("denied", "*/vault/a"), 1U);
  for (const auto& [file, name] : {std::pair{"../log.2", "b"}, {"../log.3", "c"}, {"../log", "d"}})
    EXPECT_EQ(log(file).count("denied", text_of("*/vault/{}", name)), 1U) << file;
  EXPECT_EQ(log().count("end"), 1U);
}

TEST_F(Logging, TheSandboxCannotWriteToIt) {
  top_.directory("work/logs");
  for (const char* policy : {"--audit -v .", "--rw .", "--deny debug", "--profile untrusted"}) {
    const std::string result = output_of(
        text_of("sbx --log logs/log {0} probe each write logs/log truncate logs/log unlink logs/log create logs/other; "
                "rm logs/other; sbx --log logs/log {0} probe rename logs moved; true",
                policy));
    EXPECT_EQ(result, "EACCES\nEINVAL\nEBUSY\nok\nEBUSY") << policy;
  }
  EXPECT_EQ(log("logs/log").count("end"), 8U);
  EXPECT_PRINTS("sbx --rw . probe write logs/log", "ok");
  EXPECT_REFUSES("sbx --log logs/log -v w:logs/log echo ran", "grants the log");
}

TEST_F(Logging, NorToTheOneThatTakesItsPlace) {
  write("../rotate", R"sh(
    until grep -qs start log; do sleep 0.02; done; mv log log.1; echo
    until grep -qs vault/key log; do sleep 0.02; done; echo)sh");
  EXPECT_PRINTS(
      "sh ../rotate | sbx --explain --log log --rw . --system-ro --ro $PREFIX sh -c "
      "'read line; probe read $KEY; read line; while [ -f log ]; do sleep 0.02; done; probe write log; true'",
      "EACCES\nEACCES");
}

TEST_F(Logging, NorByAnyOtherName) {
  write("log.1", "");
  EXPECT_DENIED("sbx --audit --log log -v . probe write log.1", "EACCES");
  EXPECT_DENIED("sbx --log /dev/fd/3 --rw . probe write passed 3>>passed", "EACCES");
  EXPECT_DENIED("mkfifo pipe; sbx --log pipe -v . probe read pipe", "EACCES");
}

TEST_F(Logging, NorCanADaemonAfterARotation) {
  write("daemon", "exec >out 2>&1; until [ -e rotated ] && [ ! -f log ]; do sleep 0.02; done; probe write log");
  EXPECT_PRINTS(
      "sbx --audit --log log --deny debug sh -c 'sh daemon &'; mv log log.1; touch log rotated; "
      "until [ -s out ]; do sleep 0.02; done; cat out",
      "EACCES");
}

TEST_F(Logging, ItNeedsNoNamespaceWhereThePolicyKeepsItSafe) {
  EXPECT_DENIED("lacking namespaces sbx --log ../log --rw . probe write ../log", "EACCES");
  EXPECT_REFUSES("lacking namespaces sbx --log log --rw . echo ran", "--log");
  EXPECT_PRINTS(
      "lacking namespaces sbx --audit --log /dev/fd/3 -v . probe descriptor 3 3>&1 >said | cat >../log; cat said",
      "EBADF");
  EXPECT_EQ(log().count("end"), 1U);
}

TEST_F(Logging, NoPlantedNameLeadsItElsewhere) {
  write("../home/.profile", "mine");
  ASSERT_WORKS("ln -s ~/.profile soft; ln ~/.profile hard; ln -s ~/.new dangling; ln -s ~ way");
  for (const char* name : {"soft", "hard", "dangling", "way/.profile", "way/.new"})
    EXPECT_REFUSES(text_of("sbx --log {} --rw . echo ran", name), "--log");
  EXPECT_REFUSES("sbx --audit --log way/.profile -v . echo ran", "--log");
  EXPECT_EQ(read("../home/.profile"), "mine");
  EXPECT_FALSE(exists("../home/.new"));
  EXPECT_REFUSES("sbx --log absent/log -v . echo ran", "absent/log");
  EXPECT_REFUSES("sbx --log . -v . echo ran", "directory");
}

TEST_F(Logging, AFloodIsBoundedAndWhatIsLostIsCounted) {
  REQUIRE(programs("python3"));
  write_flooder(6000);
  EXPECT_PRINTS("sbx --audit --log ../log --system-ro -v . python3 -B flood.py", "done");
  EXPECT_LT(read("../log").size(), 1'200'000U);
  EXPECT_GT(log().lost(), 0U);
  EXPECT_EQ(log().count("denied", "*/vault/*") + log().lost(), 6000U);
}

TEST_F(Logging, AReaderThatStopsStallsNothing) {
  REQUIRE(programs("python3"));
  write_flooder(1000);
  ASSERT_WORKS("mkfifo ../pipe");
  EXPECT_WARNS("sbx --audit --log ../pipe --system-ro -v . python3 -B flood.py", "done", "the log lacks its last");
}

TEST_F(Logging, AFullDiskStallsNothingAndTearsNoLine) {
  REQUIRE(programs("python3 unshare"));
  write_flooder(100);
  top_.directory("small");
  write("../full", R"sh(
    mount -t tmpfs -o size=16k tmpfs ../small
    head -c 12k /dev/zero >../small/filler
    { until [ -s out ]; do sleep 0.02; done; sleep 0.2; rm ../small/filler; echo; } |
      unshare -U --map-user=1 --map-group=1 sbx --audit --log ../small/log --system-ro -v . \
        sh -c 'python3 -B flood.py; read line' >out
    cp ../small/log ../log)sh");
  EXPECT_PRINTS("unshare -Urm sh ../full; cat out", "done");
  EXPECT_GT(log().lost(), 0U);
  EXPECT_EQ(log().count("denied", "*/vault/*") + log().lost(), 100U);
}

}  // namespace
}  // namespace sbx::testing
