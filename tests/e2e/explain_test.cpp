#include <sys/socket.h>

#include "policy/json.hpp"
#include "support/end_to_end.hpp"
#include "support/listener.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

class Explaining : public EndToEnd {
 protected:
  void SetUp() override { REQUIRE(landlock()); }

  static constexpr std::string_view kKilled{};  // in an errno's place

  // The operation is denied just as without --explain, and works with the flags of the last line.
  void expect_cure(const std::string& options, const std::string& operation, std::string_view cure,
                   std::string_view error) {
    const Outcome plain = sh(text_of("exec sbx {} probe {}", options, operation));
    const Outcome explained = sh(text_of("exec sbx --explain {} probe {}", options, operation));
    EXPECT_ENDS(plain, error == kKilled ? -SIGSYS : 1, error);
    EXPECT_EQ(std::pair(explained.status, explained.out), std::pair(plain.status, plain.out)) << explained;
    const size_t last_line = explained.err.rfind("add: ");
    ASSERT_NE(last_line, std::string::npos) << explained;
    const std::string flags(split(std::string_view(explained.err).substr(last_line + 5), "\n")[0]);
    EXPECT_EQ(replace_all(flags, top_.path(), "$TOP"), cure) << explained;
    EXPECT_PRINTS(text_of("sbx {} {} probe {}", options, flags, operation), "ok");
  }

  std::string said(const std::string& script, int status = 1) {
    const Outcome outcome = sh(script);
    EXPECT_EQ(outcome.status, status) << outcome;
    return outcome.err;
  }
};

TEST_F(Explaining, Promises) {
  for (const std::string penalty : {"--penalty eperm", "--penalty kill"}) {
    const bool kills = penalty.ends_with("kill");
    expect_cure(penalty + " -p stdio", "read note", "-p rpath", kills ? kKilled : "EPERM");
    expect_cure(penalty + " -p 'stdio rpath'", "socket", "-p inet", kills ? kKilled : "EPERM");
    expect_cure(penalty + " -p 'stdio rpath'", "fork", "-p proc", kills ? kKilled : "EPERM");
    expect_cure(penalty + " -p 'stdio rpath'", "write note", "-p wpath", "EACCES");
    expect_cure(penalty + " -p 'stdio rpath'", "create " + penalty.substr(10), "-p 'wpath cpath'",
                kills ? kKilled : "EACCES");
    expect_cure(penalty + " -p 'stdio rpath'", "jit", "-p prot_exec", "EACCES");
  }
  expect_cure("-p 'stdio rpath' -v .", "mkdir ../vault/d", "-p cpath -v c:$TOP/vault", "EPERM");
  EXPECT_NE(said("sbx --explain --deny 'inet dns' probe socket").find("take inet out of --deny"), std::string::npos);
}

TEST_F(Explaining, PathsAreResolvedAndRulesAreKept) {
  ASSERT_WORKS("ln -s ../vault link; cp $PREFIX/bin/probe-static tool");
  expect_cure("-v note", "read link/../vault/key", "-v r:$TOP/vault/key", "EACCES");
  expect_cure("-v .", "write note", "-v w:$TOP/work/note", "EACCES");
  expect_cure("-v .", "create new", "-v rwc:$TOP/work", "EACCES");
  expect_cure("-v rwc:.", "exec ./tool", "-v rwxc:$TOP/work/tool", "EACCES");
  expect_cure("-v .", "read /proc/self/status", "-v r:/proc", "EACCES");
}

TEST_F(Explaining, ViewsAndHiddenPaths) {
  REQUIRE(namespaces());
  write("p.json", R"({"paths": {".": "rwc", "./d": "r"}, "hide": "./note"})");
  write("d/f", "");
  expect_cure("--policy p.json", "read note", "-v rwc:$TOP/work/note", "EACCES");
  expect_cure("--policy p.json", "write d/f", "-v rwc:$TOP/work/d/f", "EROFS");
  expect_cure("--readonly-root", "create new", "-d $TOP/work", "EROFS");
  expect_cure("--profile untrusted", "read $KEY", "-v r:$TOP/vault/key", "ENOENT");
  EXPECT_NE(said("sbx --explain --hide note probe read note").find("hidden by --hide"), std::string::npos);
}

TEST_F(Explaining, PortsAndSockets) {
  REQUIRE(namespaces());
  const TcpListener server;
  expect_cure("--no-network", text_of("tcp {}", server.port), text_of("--allow-host localhost:{}", server.port),
              "ECONNREFUSED");
  REQUIRE(landlock(4));
  expect_cure("--connect-port 1", text_of("tcp {}", server.port), text_of("--connect-port {}", server.port), "EACCES");
  REQUIRE(landlock(9));
  const Fd socket = listen_at(at("../vault/socket"), SOCK_STREAM);
  expect_cure("-v .", "unix ../vault/socket", "-v w:$TOP/vault/socket", "EACCES");
}

TEST_F(Explaining, Hosts) {
  REQUIRE(namespaces() + programs("curl"));
  const std::string report = said("sbx --explain --allow-host a.test sh -c 'curl -s b.test; curl -s a.test:81'", 7);
  EXPECT_NE(report.find("add: --allow-host a.test:81 --allow-host b.test"), std::string::npos) << report;
  EXPECT_EQ(report.find("sbx-launch: curl["), 0U) << report;
}

TEST_F(Explaining, EachDenialInTheTreeIsReportedOnce) {
  const std::string granted =
      said("sbx --explain --system-ro --ro $PREFIX sh -c 'for i in 1 2 3; do probe read $KEY; done'");
  EXPECT_EQ(split(granted, "\n").size(), 2U) << granted;
  EXPECT_TRUE(granted.starts_with("sbx-launch: probe[")) << granted;
  EXPECT_NE(granted.find(text_of("]: read {0} denied; allow with -v r:{0}\n", top_.at("vault/key"))), std::string::npos)
      << granted;
}

TEST_F(Explaining, OtherFailuresAreNotBlamedAndProbesAreOnlyCounted) {
  REQUIRE(ordinary_user());
  write("../vault/closed", "", 0);
  for (const char* operation :
       {"read ../vault/absent", "read ../vault/closed", "mkdir ../vault", "create /etc/sbx-test"}) {
    EXPECT_EQ(said(text_of("sbx --explain -v . probe {}", operation)), "") << operation;
  }
  const std::string report = said("sbx --explain -p 'stdio rpath' ls -l note", 0);
  EXPECT_TRUE(report.ends_with("denied too") && report.find('\n') == std::string::npos) << report;
}

TEST_F(Explaining, NamesThatTheProgramChoseStayText) {
  set("ODD", write("../vault/a\033[2J '$(id)\xff", ""));
  const Outcome outcome = sh("sbx --explain -v . probe read \"$ODD\"; sbx --explain=log -v . probe read \"$ODD\"");
  EXPECT_ENDS(outcome, 1, "EACCES\nEACCES");
  EXPECT_NE(outcome.err.find(R"(/vault/a\x1b[2J \'$(id)\xff')"), std::string::npos) << outcome;
  const json::Value record = json::parse(read("log"), "log");
  for (const char* key : {"pid", "program", "call", "target", "remedy"}) EXPECT_NE(record.find(key), nullptr) << key;
  EXPECT_EQ(split(read("log"), "\n").size(), 1U);
}

TEST_F(Explaining, AHandlerDoesNotSaveAProgramFromTheKillPenalty) {
  EXPECT_ENDS("trap '' SYS; exec sbx --explain --penalty kill -p 'stdio rpath' probe socket", -SIGSYS, "");
}

TEST_F(Explaining, WithoutTheObserverDenialsStayDenials) {
  REQUIRE(programs("python3"));
  write("t.py", R"(
import os, socket, time
def attempt():
    try: socket.socket()
    except OSError as error: return error.errno
if os.fork() == 0:
    os.setsid()
    print("up", attempt(), flush=True)
    while attempt() == 1: time.sleep(0.01)
    print(attempt(), flush=True)
    os._exit(0)
)");
  EXPECT_PRINTS(
      "mkfifo out; sbx --explain --deny 'inet dns' python3 t.py >out & "
      "{ read line; echo $line; sleep 0.3; kill -9 $!; cat; } <out",
      "up 1\n38");
}

}  // namespace
}  // namespace sbx::testing
