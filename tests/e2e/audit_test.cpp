// --audit, and rolling a policy out with it.
#include <sys/socket.h>

#include "support/end_to_end.hpp"
#include "support/listener.hpp"
#include "support/manual.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

class Auditing : public EndToEnd {
 protected:
  void SetUp() override { REQUIRE(landlock() + namespaces()); }

  // It is denied under the policy, works under an audit, and works with the cure that the audit gives.
  void expect_finding(const std::string& policy, const std::string& operation, std::string_view cure) {
    EXPECT_NE(sh(text_of("sbx {} probe {}", policy, operation)).status, 0) << operation;
    const Outcome audit = sh(text_of("sbx --audit {} probe {}", policy, operation));
    EXPECT_ENDS(audit, 0, "ok");
    EXPECT_SAYS(audit.err, "not confined");
    EXPECT_TRUE(replace_all(audit.err, top_.path(), "$TOP").ends_with(text_of("would be denied, add: {}", cure)))
        << audit;
    EXPECT_PRINTS(text_of("rm -f new; sbx {} {} probe {}", policy, cure, operation), "ok");
  }
};

TEST_F(Auditing, WhatWouldBeDeniedWorksAndIsReported) {
  expect_finding("-p stdio", "read note", "-p rpath");
  expect_finding("-p 'stdio rpath' -v .", "create new", "-p 'wpath cpath' -v rwc:$TOP/work");
  expect_finding("-p stdio", "jit", "-p prot_exec");
  expect_finding("-p stdio", "interfaces", "-p route");
  expect_finding("-v note", "read /etc/passwd", "-v r:/etc/passwd");
  EXPECT_PRINTS("sbx --audit --penalty kill -p stdio probe fork", "ok");
}

TEST_F(Auditing, ASocketIsJudgedByItsUse) {
  const TcpListener server;
  const Fd local = listen_at(at("socket"), SOCK_STREAM);
  expect_finding("-p stdio", text_of("tcp {}", server.port), "-p inet");
  expect_finding("-p 'stdio inet'", "unix socket", "-p unix");
  expect_finding("-p stdio", "udp 53", "-p dns");
  const Outcome probing = sh("sbx --audit -p 'stdio rpath' probe unix /run/nscd/absent");
  EXPECT_EQ(probing.err.find("add: "), std::string::npos) << probing;
  REQUIRE(landlock(4));
  expect_finding("--connect-port 1", text_of("tcp {}", server.port), text_of("--connect-port {}", server.port));
}

TEST_F(Auditing, TheViewsTheBaseGuardAndTheDomainStay) {
  write("d/f", "");
  EXPECT_PRINTS("sbx --audit -v d --hide note --hide $KEY probe each read note read $KEY", "EACCES\nEACCES");
  EXPECT_PRINTS("sbx --audit --profile untrusted probe each read $KEY create ../new", "ENOENT\nEROFS");
  EXPECT_PRINTS("sbx --audit --scratch . -p stdio probe create new; ls", "ok\nd\nnote");
  EXPECT_DENIED("sbx --audit -p stdio probe unshare", "EPERM");
  EXPECT_DIFFER("--audit -p stdio", "--audit -p stdio --hide note", "read note", "EACCES");
  EXPECT_PRINTS("probe read /proc/$$/environ; sbx --audit -p stdio probe read /proc/$$/environ; true", "ok\nEACCES");
  const Outcome outcome = sh("sbx --audit -v rwc:. -v d probe write d/f");
  EXPECT_ENDS(outcome, 1, "EROFS");
  EXPECT_SAYS(outcome.err, "d/f denied;");
}

TEST_F(Auditing, OnlyTheFlagSwitchesItOn) {
  write("p.json", R"({"audit": true})");
  EXPECT_REFUSES("sbx --policy p.json echo ran", "audit");
  EXPECT_DENIED("SBX_AUDIT=1 sbx -p stdio probe read note", "EPERM");
  EXPECT_REFUSES("sbx env --audit -p stdio", "--audit");
  EXPECT_REFUSES("sbx box create work --audit", "--audit");
  EXPECT_REFUSES("sbx --audit -v . --backend container echo ran", "native");
  EXPECT_DENIED("sbx --deny-syscall flock sbx --audit -p stdio probe lock note", "EPERM");
  EXPECT_REFUSES("sbx --deny inet sbx --audit -p stdio probe idle", "enclosing sandbox");
}

// There Landlock stands in for the views, and an audit would take it away.
TEST_F(Auditing, IsRefusedWhereItWouldLiftTheViews) {
  EXPECT_REFUSES("lacking namespaces sbx --audit --best-effort --scratch . probe write note", "--audit");
  EXPECT_PRINTS("lacking namespaces sbx --audit -v . probe write note", "ok");
}

TEST_F(Auditing, ACompiledCopyStandsForItsSource) {
  REQUIRE(programs("python3"));
  write("lib.py", "");
  ASSERT_WORKS("python3 -c 'import lib'");
  EXPECT_SAYS(sh("sbx --audit --system-ro -v l:. python3 -c 'import lib'").err, "add: -v r:" + at("lib.py"));
}

TEST_F(Auditing, LearnAddsWhatTheLogHoldsButNothingRisky) {
  write("p.json", R"({"promises": "stdio rpath", "paths": {"./note": "r"}})");
  write("../home/.netrc", "");
  write("in/a", "");
  top_.directory("work/out");
  ASSERT_WORKS("sbx --audit --log ../log --policy p.json probe each read in/a read ~/.netrc read /proc/meminfo");
  ASSERT_WORKS("mv ../log ../log.1; sbx --audit --log ../log --policy p.json probe each create out/a unshare -");
  ASSERT_WORKS(R"(printf '{"time": "2026", "event": "den' >>../log)");
  EXPECT_WARNS("sbx learn -o p.json --from-log ../log ../log.1", "", "skipped 1 damaged line", "exposes credentials",
               "lifts the base guard", "added to p.json: -p 'wpath cpath' -v r:");
  EXPECT_PRINTS("sbx --policy p.json probe each read in/a create out/b read out/a read ~/.netrc read /proc/meminfo",
                "ok\nok\nok\nEACCES\nEACCES");
  const std::string learnt = read("p.json");
  EXPECT_SAYS(learnt, R"("./out": "rwc")");
  EXPECT_WARNS("sbx learn -o p.json --from-log ../log --from-log ../log.1", "", "nothing to add");
  EXPECT_EQ(read("p.json"), learnt);

  EXPECT_REFUSES("sbx learn -o absent.json --from-log ../log", "only what a policy lacks");
  EXPECT_REFUSES("sbx learn -o p.json --from-log note", "not a log");
  EXPECT_REFUSES("sbx learn -o p.json --from-log absent", "absent");
  write("newer", R"({"event": "start", "version": 2})");
  EXPECT_REFUSES("sbx learn -o p.json --from-log newer", "version 2");
}

TEST_F(Auditing, LearnJudgesTheRisksForItself) {
  write("p.json", R"({"promises": "stdio rpath wpath", "paths": {}})");
  for (const char* name : {"conf/1", "conf/2", "conf/3", "conf/4", "conf/.env", "cache/x", "../home/.bashrc"})
    write(name, "");
  ASSERT_WORKS(
      "sbx --audit --log ../log --policy p.json probe each read conf/1 read conf/2 read conf/3 read conf/4 "
      "read conf/.env read cache/x write ~/.bashrc write p.json; ln -sf $KEY cache/x");
  write(
      "forged",
      text_of(R"({{"event": "denied", "needs": {{"syscalls": ["mount"], "writable": ["/"], "paths": {{"{}": "r"}}}}}})",
              top_.at("home")));
  EXPECT_WARNS("sbx learn -o p.json --from-log ../log forged", "", ".env", "vault/key by now", ".bashrc be changed",
               "this policy be changed", "the call mount", "whole home");
  EXPECT_PRINTS("sbx --policy p.json probe each read conf/4 read conf/.env read $KEY write ~/.bashrc write p.json",
                "ok\nEACCES\nEACCES\nEACCES\nEACCES");
  EXPECT_EQ(read("p.json").find("mount"), std::string::npos);
}

TEST_F(Auditing, WhatWasAuditedWorksAlthoughItHadAReadOnlyRule) {
  REQUIRE(programs("sed"));
  for (const char* name : {"conf", "kept", "a/old"}) write(name, "1");
  const std::string work = "sh -c 'sed -i s/1/1/ conf && echo >a/$$'";
  for (const std::string& learning :
       {"sbx --policy ../p.json --audit --log ../log " + work + "; sbx learn -o ../p.json --from-log ../log",
        "sbx learn -o ../p.json " + work}) {
    write("../p.json", R"({"system": true, "paths": {"./conf": "r", "./kept": "r", "./a": "r", "${PREFIX}": "rx"}})");
    EXPECT_WARNS(learning, "", "kept read-only");
    EXPECT_WORKS("sbx --policy ../p.json " + work);
    EXPECT_DENIED("sbx --policy ../p.json probe write kept", "EROFS");
  }
}

TEST_F(Auditing, RedisIsRolledOutAsInTheManual) {
  REQUIRE(programs("redis-server redis-cli unshare ip"));
  write("redis.conf", example_in("docs/explain.md", "redis.conf"));
  top_.directory("work/data");
  // A server is stopped before the next step, and has to answer before it is used.
  std::string script = "set -e\n";
  for (const char* step : {"learn", "broken", "audit", "add", "enforce"}) {
    const std::string text = example_in("docs/explain.md", step);
    for (std::string_view line : split(text, "\n")) {
      if (!take_prefix(line, "$ ")) continue;
      script += text_of("{}{}\n", line, line.ends_with('&') ? " until redis-cli ping 2>&-; do sleep 0.02; done" : "");
      if (line.ends_with("bgsave"))
        script += "while redis-cli info | grep -q bgsave_in_progress:1; do sleep 0.02; done\n";
      if (line.ends_with("shutdown")) script += "wait\n";
    }
  }
  write("../script", script);
  const Outcome outcome =
      sh("unshare -Urn sh -c 'ip link set lo up; exec unshare -U --map-user=1 --map-group=1 sh ../script'");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_TRUE(matches("*\nERR*\nBackground saving started\n*\nhello\nBackground saving started*", outcome.out))
      << outcome;
  EXPECT_SAYS(outcome.err, "added to redis.json: -p 'wpath cpath proc' -v rwc:" + at("data") + ';');
  EXPECT_PRINTS("sbx --policy redis.json probe each read note create new", "EACCES\nEACCES");
}

}  // namespace
}  // namespace sbx::testing
