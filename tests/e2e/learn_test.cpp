#include "support/end_to_end.hpp"
#include "support/listener.hpp"
#include "support/web_server.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

class Learning : public EndToEnd {
 protected:
  void SetUp() override { REQUIRE(landlock()); }

  // On one line, without the punctuation.
  std::string learnt(const std::string& arguments) {
    EXPECT_WORKS("sbx learn -o ../p.json " + arguments);
    return join(split(replace_all(read("../p.json"), top_.path(), "$TOP"), " \n\"{},"), " ");
  }

  void expect_tight_replay(const std::string& command, const std::string& clean_up, std::string_view output) {
    EXPECT_PRINTS("sbx learn -o ../p.json -- " + command, output);
    const Outcome replay = sh(clean_up + "; sbx --policy ../p.json -- " + command);
    EXPECT_EQ(std::tuple(replay.status, replay.out, replay.err), std::tuple(0, output, "")) << read("../p.json");
    EXPECT_LT(split(read("../p.json"), "\n").size(), 40U) << read("../p.json");
    EXPECT_DENIED("sbx --policy ../p.json probe read $KEY; sbx --policy ../p.json probe shm", "EACCES\nEPERM");
  }
};

TEST_F(Learning, TheLoadersNeedsAreLeftOut) {
  EXPECT_EQ(learnt("probe idle"), "version : 1 promises : stdio paths :");
  EXPECT_EQ(learnt("probe read note"), "version : 1 promises : stdio rpath paths : ./note : r");
}

TEST_F(Learning, ASecondRunMerges) {
  write("../p.json", R"({"description": "mine", "promises": ["stdio"], "paths": {"./note": "w"}})");
  write("../home/settings", "");
  learnt("probe read ~/settings");
  EXPECT_EQ(learnt("probe read note"),
            "version : 1 description : mine promises : stdio rpath paths : ./note : rw ~/settings : r");
}

TEST_F(Learning, WithABaseItWritesOnlyWhatToAdd) {
  EXPECT_EQ(learnt("--profile readonly probe fork"), "version : 1 extends : readonly promises : proc");
  write("../base.json", R"({"extends": "readonly", "paths": {".": "r"}})");
  ASSERT_WORKS("rm ../p.json");
  EXPECT_EQ(learnt("--policy ../base.json probe create new"),
            "version : 1 extends : ./base.json promises : wpath cpath paths : . : rwc");
}

TEST_F(Learning, FlagsAreABaseSoThatThePolicyFitsTheNextInput) {
  write("in/a", "");
  write("in/b", "");
  top_.directory("work/out");
  EXPECT_EQ(learnt("-v in -v wc:out -p flock --timeout 9 probe each read in/a create out/a"),
            "version : 1 promises : stdio rpath wpath cpath flock paths : ./in : r ./out : wc limits : timeout : 9");
  EXPECT_PRINTS("sbx --policy ../p.json probe each read in/b create out/b read note", "ok\nok\nEACCES");
  EXPECT_REFUSES("sbx learn -o q.json -v absent echo ran", "absent");
  EXPECT_REFUSES("sbx learn -o q.json --no-paths echo ran", "--no-paths");
}

TEST_F(Learning, OfEtcOnlyTheFilesThatItRead) {
  const std::string policy = learnt("sh -c 'cat /etc/passwd >/dev/null'");
  EXPECT_SAYS(policy, "/etc/passwd : r /usr : rx");
  EXPECT_PRINTS("sbx --policy ../p.json probe each read /etc/passwd read /etc/group", "ok\nEACCES");
}

TEST_F(Learning, WhatAProgramDoesWellWithoutIsLeftOut) {
  REQUIRE(programs("python3"));
  write("lib.py", "");
  write("app.py", "import lib\ntry: open('/proc/self/comm', 'w').write('app')\nexcept OSError: pass\nprint('ran')");
  // The second run finds the compiled copy, and so never reads lib.py.
  for (int run = 0; run < 2; ++run) {
    ASSERT_WORKS("rm -f ../p.json");
    const std::string policy = learnt("python3 app.py");
    EXPECT_SAYS(policy, "promises : stdio rpath paths");
    EXPECT_SAYS(policy, ". : l ./app.py : r ./lib.py : r");
  }
  EXPECT_PRINTS("rm -r __pycache__; sbx --policy ../p.json python3 app.py", "ran");
  EXPECT_PRINTS("sbx --policy ../p.json probe each read note write lib.py", "EACCES\nEACCES");
}

TEST_F(Learning, ALargeTreeGetsOneRule) {
  for (int number = 0; number < 2000; ++number) write(text_of("tree/{}/{}", number / 5, number), "x");
  EXPECT_TRUE(learnt("grep -rl x tree >/dev/null").ends_with(" ./tree : r"));
  ASSERT_WORKS("rm ../p.json");
  EXPECT_TRUE(learnt("truncate -cs 0 tree/*/*").ends_with(" ./tree : w"));
  ASSERT_WORKS("rm ../p.json");
  EXPECT_TRUE(learnt("truncate -cs 0 tree/1/*").ends_with("./tree/1/8 : w ./tree/1/9 : w"));
}

TEST_F(Learning, ListingTheInterfaces) {
  EXPECT_EQ(learnt("probe interfaces"), "version : 1 promises : stdio route paths :");
}

TEST_F(Learning, ItNeverWidensOverTheHomeOrCredentials) {
  for (const char* name :
       {"a", "b", "c", "d", ".config/a", ".config/b", ".config/c", ".config/d", ".config/gh/hosts", ".ssh/id"}) {
    write(std::string("../home/") + name, "");
  }
  const Outcome outcome =
      sh("sbx learn -o ../p.json sh -c 'cat ~/? ~/.config/? ~/.ssh/id; ls / >/dev/null; ln -s ~ ~/link; touch ~/new'");
  EXPECT_ENDS(outcome, 0, "");
  for (const char* warning : {"read credentials", "listed /,", "/home/new"})
    EXPECT_NE(outcome.err.find(warning), std::string::npos) << outcome;
  write("../home/.ssh/other", kSecret);
  write("../home/diary", kSecret);
  EXPECT_PRINTS(
      "sbx --policy ../p.json sh -c 'cat ~/d ~/.config/d ~/.ssh/id && echo same; cat ~/.ssh/other ~/diary "
      "~/.config/gh/hosts || echo denied'",
      "same\ndenied");
}

TEST_F(Learning, ItEndsAsTheCommandDidAndSparesADamagedFile) {
  const Outcome outcome = sh("sbx learn -o p.json sh -c 'exit 6'");
  EXPECT_ENDS(outcome, 6, "");
  EXPECT_NE(outcome.err.find("no sandbox"), std::string::npos);
  write("bad.json", "{");
  EXPECT_REFUSES("sbx learn -o bad.json echo ran", "bad.json");
  EXPECT_REFUSES("sbx learn -o absent/p.json echo ran", "absent");
  EXPECT_EQ(read("bad.json"), "{");
}

TEST_F(Learning, ADeniedPromiseStaysDeniedAndTakesNoOtherAway) {
  write("p.json", R"({"deny_promises": "flock"})");
  EXPECT_WARNS("sbx learn -o p.json probe lock note", "ok", "deny_promises takes away");
  EXPECT_PRINTS("sbx --policy p.json probe each read note lock note", "ok\nEPERM");
}

TEST_F(Learning, NothingOfTheOldFileIsLost) {
  ASSERT_WORKS("echo {} >p.json; chmod 664 p.json");
  write("edited", R"({"description": "edited meanwhile"} // why)");
  EXPECT_WARNS("sbx learn -o p.json sh -c 'read line <edited; echo \"$line\" >p.json'", "", "p.json.~1~");
  EXPECT_SAYS(read("p.json"), "edited meanwhile");
  EXPECT_SAYS(read("p.json.~1~"), "// why");
  EXPECT_PRINTS("stat -c %a p.json", "664");
}

TEST_F(Learning, ANameThatJsonCannotHoldCostsOnlyItsRule) {
  write("odd\xe9", "");
  EXPECT_WARNS("sbx learn -o p.json probe each read odd* read note", "ok\nok", "JSON cannot hold");
  EXPECT_PRINTS("sbx --policy p.json probe read note", "ok");
}

TEST_F(Learning, WhatIpNeeds) {
  REQUIRE(programs("ip"));
  EXPECT_WORKS("sbx learn -o p.json ip -o link >bare && sbx --policy p.json ip -o link | cmp - bare");
}

TEST_F(Learning, Ports) {
  REQUIRE(landlock(4) + programs("curl"));
  const WebServer server;
  const TcpListener other;
  expect_tight_replay(text_of("curl -fsS 127.0.0.1:{}", server.port()), "true", "a page");
  EXPECT_DENIED(text_of("sbx --policy ../p.json probe tcp {}", other.port), "EACCES");
}

TEST_F(Learning, GccWithMake) {
  REQUIRE(programs("gcc make"));
  write("a.c", "#include <stdio.h>\nint main(void) { puts(\"built\"); }");
  write("Makefile", "run: a\n\t./a\n");
  expect_tight_replay("make -s", "rm a", "built");
}

TEST_F(Learning, Git) {
  REQUIRE(programs("git"));
  expect_tight_replay("sh -c 'git init -qb main; git add .; git commit -qm one; git log --format=%s'", "rm -rf .git",
                      "one");
}

TEST_F(Learning, Python) {
  REQUIRE(programs("python3"));
  write("t.py",
        "import json, tempfile, threading\nwith tempfile.NamedTemporaryFile() as f:\n"
        "    threading.Thread(target=lambda: print(json.dumps(open('note').read()))).start()");
  expect_tight_replay("python3 -B t.py", "true", R"("a note\n")");
}

TEST_F(Learning, Node) {
  REQUIRE(programs("node"));
  write("t.js", "require('fs').promises.copyFile('note', 'copy').then(() => console.log('copied'))");
  expect_tight_replay("node t.js", "rm copy", "copied");
}

TEST_F(Learning, Java) {
  REQUIRE(programs("java"));
  write("A.java", "class A { public static void main(String[] a) { System.out.print(6 * 7); } }");
  expect_tight_replay("java A.java", "true", "42");
}

TEST_F(Learning, Sqlite) {
  REQUIRE(programs("sqlite3"));
  expect_tight_replay(
      "sqlite3 a.db 'pragma journal_mode=wal; create table t(x); insert into t values(7); select x from t'", "rm a.db",
      "wal\n7");
}

TEST_F(Learning, NginxAsADaemon) {
  REQUIRE(programs("nginx curl") + ordinary_user());
  std::string scratch;
  for (const char* kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"})
    scratch += text_of("{}_temp_path data;", kind);
  const uint16_t port = TcpListener().port;
  write("www/index.html", "page");
  top_.directory("work/data");
  write("nginx.conf", text_of("pid data/pid; error_log data/log; events {{}} http {{ access_log off; {} server {{ "
                              "listen 127.0.0.1:{}; root www; }} }}",
                              scratch, port));
  const std::string visit = text_of(
      " nginx -e stderr -p $PWD -c nginx.conf & for i in $(seq 1000); do curl -s 127.0.0.1:{} && break; sleep 0.02; "
      "done; "
      "kill $(cat data/pid); wait; while test -e data/pid; do sleep 0.02; done",
      port);
  EXPECT_PRINTS("sbx learn -o ../p.json" + visit, "page");
  EXPECT_PRINTS("sbx --policy ../p.json" + visit + "; cat data/log", "page");
  EXPECT_LT(split(read("../p.json"), "\n").size(), 40U);
  EXPECT_DENIED("sbx --policy ../p.json probe read $KEY; sbx --policy ../p.json probe exec $PREFIX/bin/probe",
                "EACCES\nEPERM");
}

}  // namespace
}  // namespace sbx::testing
