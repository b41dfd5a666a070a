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

TEST_F(Explaining, AReadOnlyFileThatIsToBeRemoved) {
  REQUIRE(namespaces());
  EXPECT_SAYS(said("sbx --explain -v rwc:. -v note probe unlink note"), "lifts the protection that -v gives it");
  expect_cure("-v rwc:. -v note", "unlink note", "-v w:$TOP/work/note", "EBUSY");
}

TEST_F(Explaining, ItsFileIsNeverAnotherOne) {
  ASSERT_WORKS("ln -s $KEY planted; echo old >log");
  EXPECT_REFUSES("sbx --explain=planted --rw . echo ran", "--explain", "link");
  EXPECT_REFUSES("sbx --explain=log --log log -v . echo ran", "overwrite the file of --log");
  EXPECT_PRINTS("test -s $KEY && cat log", "old");
}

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
  expect_cure("-v rwc:.", "exec ./tool", "-v wx:$TOP/work/tool", "EACCES");
  expect_cure("-v .", "read /proc/self/status", "-v r:/proc", "EACCES");
  expect_cure("-v note", "list .", "-v l:$TOP/work", "EACCES");
  write("script", text_of("#!{}\n", at("tool")), 0755);
  EXPECT_SAYS(said("sbx --explain -v rx:script probe exec ./script"), "add: -v rx:" + at("tool"));
}

TEST_F(Explaining, ViewsAndHiddenPaths) {
  REQUIRE(namespaces());
  write("p.json", R"({"paths": {".": "rwc", "./d": "r"}, "hide": "./note"})");
  write("d/f", "");
  expect_cure("--policy p.json", "read note", "-v r:$TOP/work/note", "EACCES");
  expect_cure("--policy p.json", "write d/f", "-v w:$TOP/work/d/f", "EROFS");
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
  EXPECT_TRUE(matches("*denied too; --probes lists *", report) && report.find('\n') == std::string::npos) << report;
  EXPECT_SAYS(said("sbx --explain --probes -p 'stdio rpath' ls -l note", 0),
              "socket AF_UNIX denied (a probe); allow with -p unix");
  EXPECT_REFUSES("sbx --probes -p stdio true", "--explain");
}

TEST_F(Explaining, TheRepositoryAroundTheProjectIsNamedIfGitCannotSeeIt) {
  REQUIRE(namespaces() + programs("git"));
  ASSERT_WORKS("git init -q . && mkdir sub");
  const std::string launch = "cd sub; sbx --explain --profile untrusted ";
  EXPECT_SAYS(said(launch + "git ls-files", 128), "if that is why this one failed, add: -v r:" + output_of("pwd"));
  EXPECT_PRINTS("cd sub; sbx --profile untrusted -v r:${PWD%/*} git ls-files -o ..", "../note");
  for (const char* rest : {"true", "--ro .. false", "--hide ../.git --ro .. false"})
    EXPECT_EQ(sh(launch + rest).err.find("repository"), std::string::npos) << rest;
}

TEST_F(Explaining, ALocaleThatCannotBeReadIsNotCalledHarmless) {
  EXPECT_SAYS(said("LC_ALL=C.UTF-8 sbx --explain -p stdio wc -m <note", 0), "if this one needs it, add: -p rpath");
}

// mv first tries to rename the file to the directory's own name.
TEST_F(Explaining, ARenameThatMayNotReplaceNeedsNoCure) {
  ASSERT_WORKS("mkdir -p into/sub; echo a >into/sub/a");
  EXPECT_EQ(said("sbx --explain --system-ro --rw into mv into/sub/a into", 0).find("allow with"), std::string::npos);
  EXPECT_EQ(read("into/a"), "a\n");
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

TEST_F(Explaining, APromiseThatBringsTheFileIsPreferred) {
  expect_cure("-p 'stdio rpath' -v .", "read /proc/self/status", "-p vminfo", "EACCES");
  expect_cure("-p 'stdio rpath' -v .", "terminal", "-p tty", "EACCES");
  EXPECT_SAYS(said("sbx --explain -p 'stdio rpath' -v . probe create /tmp/${TOP##*/}"), "add: -p tmppath");
  EXPECT_TRUE(said("sbx --explain -p stdio -v note probe write /dev/null").ends_with("add: -p rpath"));
}

TEST_F(Explaining, CredentialsGetAWarningAndALineOfTheirOwn) {
  REQUIRE(namespaces());
  const std::string key = write("../home/.ssh/id_ed25519", "");
  const std::string notes = write("../home/notes/a", "");
  for (const char* policy : {"--profile claude", "--profile untrusted", "-v ."}) {
    const std::string report = said(text_of("sbx --explain {} probe each read {} read {}", policy, key, notes), 0);
    EXPECT_SAYS(report, text_of("allow with -v r:{0} (warning: this exposes credentials: {0})", key));
    EXPECT_SAYS(report, "only if you mean that, add: -v r:" + key + '\n');
    EXPECT_TRUE(report.ends_with("to allow what was denied, add: -v r:" + notes)) << report;
  }
  EXPECT_PRINTS(text_of("sbx --profile claude -v r:{0} probe each read {0} write {0}", notes), "ok\nEROFS");
  EXPECT_SAYS(said("sbx --explain=log -v . probe read " + key), "exposes credentials");
  EXPECT_SAYS(said("sbx --explain -v . probe create ~/new"), "opens your whole home");
  EXPECT_SAYS(said("sbx --explain --system-ro probe unshare"), "lifts the base guard");
}

TEST_F(Explaining, WhatAViewLeavesOut) {
  REQUIRE(namespaces());
  write("../home/notes/a", "");
  ASSERT_WORKS("ln -s ../vault/key link; ln -s vault ../way");
  expect_cure("--profile untrusted", "read link", "-v r:$TOP/vault/key", "ENOENT");
  expect_cure("--profile untrusted", "read ../way/key", "-v r:$TOP/way/key", "ENOENT");
  expect_cure("--profile untrusted", "list ../vault", "-v l:$TOP/vault", "ENOENT");
  expect_cure("--profile untrusted", "create ../vault/new", "-v wc:$TOP/vault", "ENOENT");
  expect_cure("--profile claude", "list ~/notes", "-v r:$TOP/home/notes", "ENOENT");
  expect_cure("--profile claude", "write ~/notes/a", "-v rw:$TOP/home/notes/a", "ENOENT");
  expect_cure("--empty-home", "read ~/notes/a", "-v rwxc:/ -v r:$TOP/home/notes/a", "ENOENT");
  EXPECT_SAYS(said("sbx --explain --profile untrusted probe list ..", 0), "add: -v l:" + top_.path());
  for (const char* operation : {"unlink /tmp/nope", "read ~/nope", "unlink ~/notes/nope", "create ~/nope/new"})
    EXPECT_EQ(said(text_of("sbx --explain --profile claude probe {}", operation)), "") << operation;
}

TEST_F(Explaining, ACureThatWouldNotWorkIsNotPrinted) {
  REQUIRE(namespaces());
  write("d/hidden/f", "");
  write("p.json", R"({"extends": "untrusted", "overlays": {"./d": "discard"}, "hide": "./d/hidden"})");
  for (const char* launch : {"--profile claude probe write /proc/self/mem", "--policy p.json probe write d/hidden/f"}) {
    const std::string report = said(text_of("sbx --explain {}", launch));
    EXPECT_SAYS(report, " denied; ");
    EXPECT_EQ(report.find("add: "), std::string::npos) << report;
  }
}

TEST_F(Explaining, ACureNamesWhatWillBeThereAtTheNextLaunch) {
  const std::string script = " sh -c 'mkdir -p a/b; cp $PREFIX/bin/probe-static a/b/tool; a/b/tool idle; rm -r a'";
  const std::string base = "--system-ro --ro $PREFIX -v rwc:.";
  EXPECT_TRUE(said("sbx --explain " + base + script, 0).ends_with("add: -v rwxc:" + at(".")));
  EXPECT_PRINTS("sbx " + base + " -v rwxc:." + script, "ok");
}

TEST_F(Explaining, ASearchOfThePathThatIsCutShort) {
  EXPECT_SAYS(said("PATH=/nowhere:$PATH sbx --explain -p 'stdio rpath' env true", 126), "add: -p exec");
}

TEST_F(Explaining, DenialsThatTheProgramSurvives) {
  REQUIRE(programs("python3"));
  write("t.py",
        "import socket\ntry: import _ssl\nexcept ImportError: pass\ntry: socket.if_nameindex()\nexcept OSError: pass");
  const std::string report = said("sbx --explain -p 'stdio rpath' python3 t.py", 0);
  EXPECT_TRUE(matches("*load /*_ssl*.so denied*if this one needs it, add: -p route\n*add: -p prot_exec", report))
      << report;
}

TEST_F(Explaining, TheSystemAndCrowdedDirectoriesAreOfferedWhole) {
  for (int number = 0; number < 100; ++number) write(text_of("d/{}", number), "");
  EXPECT_TRUE(said("sbx --explain -v note cat /bin/sh /etc/passwd >/dev/null").ends_with("add: --system-ro"));
  EXPECT_TRUE(said("sbx --explain --system-ro cat d/*").ends_with("add: -v r:" + at("d")));
}

TEST_F(Explaining, TheFallbacksForATemporaryFileAreNotAdvised) {
  REQUIRE(programs("python3"));
  EXPECT_TRUE(said("sbx --explain --system-ro -v . python3 -Bc 'import tempfile; tempfile.mkstemp()'")
                  .ends_with("add: -v rwc:/tmp"));
}

}  // namespace
}  // namespace sbx::testing
