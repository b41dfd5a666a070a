// `why`, and what `check` makes of `expect`.
#include "policy/json.hpp"
#include "support/end_to_end.hpp"
#include "support/listener.hpp"
#include "util/embedded.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

class Asking : public EndToEnd {
 protected:
  void SetUp() override { REQUIRE(landlock() + namespaces()); }

  std::string why(const std::string& arguments, int status) {
    const Outcome outcome = sh("sbx why " + arguments);
    EXPECT_EQ(outcome.status, status) << outcome;
    return replace_all(outcome.out + (outcome.err.empty() ? "" : '\n' + outcome.err), top_.path(), "$TOP");
  }
};

TEST_F(Asking, TheAnswerNamesTheRuleAndTheCure) {
  write("p.json", "{\"promises\": \"stdio rpath\",\n\"paths\": {\".\": \"r\"}}");
  EXPECT_EQ(why("--policy p.json read note", 0), "allowed: it is granted by r on $TOP/work (p.json:2)");
  EXPECT_EQ(why("--policy p.json 'write note'", 1),
            "denied: no rule grants w on $TOP/work/note; the nearest is r on $TOP/work (p.json:2)\n"
            "allow with -p wpath -v w:$TOP/work/note");
  EXPECT_EQ(why("-p stdio read note", 1), "denied: the promises lack rpath\nallow with -p rpath");
  EXPECT_EQ(why("--hide note read note", 1), "denied: it is hidden by --hide");
  EXPECT_SAYS(why("--profile claude create ~/.new", 0), "the host's files stay as they are");
  ASSERT_WORKS("mkdir -p .git/hooks; touch .git/HEAD .git/config");
  EXPECT_SAYS(why("--profile untrusted create .git/hooks/new", 1), "hooks be changed, which programs outside");
}

TEST_F(Asking, AFileThatIsMissingIsTakenToBeThere) {
  EXPECT_SAYS(why("-v . read a/b", 0), "it does not exist now");
  EXPECT_SAYS(why("-v . --hide '**/.env' read a/.env", 1), "hidden by --hide");
  EXPECT_SAYS(why("-v 'r?:../later' read ../later/file", 0), "r on $TOP/later");
  EXPECT_SAYS(why("--profile claude read ~/.ssh/id_rsa", 1), "exposes credentials");
  EXPECT_SAYS(why("-v . create a/b/c", 1), "allow with -v rwc:$TOP/work");
  EXPECT_SAYS(why("--rw out create out/a/b", 0), "rwxc on $TOP/work/out");
  EXPECT_SAYS(why("--rw out write out", 0), "the launch makes it a directory");
  EXPECT_SAYS(why("--rw out write out/file", 0), "it does not exist now");
  why("--system-ro --rw out exec out", 1);
  EXPECT_FALSE(exists("out"));
}

TEST_F(Asking, AScriptNeedsItsInterpreter) {
  write("script", "#!/bin/sh\n", 0755);
  EXPECT_SAYS(why("--ro . exec script", 1), "allow with -v rx:/");
  why("--ro . --system-ro exec script", 0);
  EXPECT_SAYS(why("--ro . -p stdio,rpath,exec exec note", 1), "with or without the sandbox");
}

// Root's launcher can read it, and its sandbox cannot.
TEST_F(Asking, ARealSandboxHasTheLastWord) {
  write("closed", "", 0);
  why("-v . read closed", 1);
  EXPECT_DENIED("sbx -v . probe read closed", "EACCES");
}

TEST_F(Asking, ConnectionsAndCalls) {
  EXPECT_SAYS(why("--allow-host '*.a.test' connect B.a.test:443", 0), "the allowlist has *.a.test");
  EXPECT_SAYS(why("--allow-host a.test connect a.test:22", 1), "allow with --allow-host a.test:22");
  EXPECT_SAYS(why("--no-network connect 127.0.0.1:80", 1), "allow with --allow-host localhost:80");
  EXPECT_SAYS(why("-p stdio connect a.test:80", 1), "allow with -p 'inet dns'");
  EXPECT_SAYS(why("-p 'stdio proc' call fork", 0), "part of proc");
  EXPECT_SAYS(why("-p stdio call ioctl", 0), "for some of its uses");
  EXPECT_SAYS(why("-p stdio call flock", 1), "allow with -p flock");
  EXPECT_SAYS(why("-v . call mount", 1), "lifts the base guard");
  EXPECT_SAYS(why("--deny-syscall flock call flock", 1), "leave out --deny-syscall flock");
  REQUIRE(landlock(4));
  const TcpListener server;
  EXPECT_SAYS(why(text_of("--connect-port 1 connect localhost:{}", server.port), 1), "allow with --connect-port");
  EXPECT_DIFFER(text_of("--connect-port {}", server.port), "--connect-port 1", text_of("tcp {}", server.port),
                "EACCES");
}

TEST_F(Asking, ABox) {
  ASSERT_WORKS("sbx box create work");
  why("-s work write note", 1);
  ASSERT_WORKS("sbx box add");
  why("-s work write note", 0);
}

TEST_F(Asking, AMalformedQuestionIsRefusedWithTheRightForm) {
  for (const char* question : {"", "read", "open note", "note"})
    EXPECT_REFUSES(text_of("sbx why -v . {}", question), "read PATH", "connect HOST:PORT", "call NAME");
  for (const char* place : {"a.test", "'*.a.test:80'", "https://a.test:80/", "a.test:0"})
    EXPECT_REFUSES(text_of("sbx why -v . connect {}", place), "connect HOST:PORT");
  EXPECT_REFUSES("sbx why -v . call frok", "fork");
  EXPECT_REFUSES("sbx why -v . read a b", "quote");
  EXPECT_REFUSES("sbx why read note", "needs a policy");
  write("p.json", R"({"expect": {"allow": "look note"}})");
  EXPECT_REFUSES("sbx check p.json", "p.json:1", "read PATH");
  write("p.json", R"({"expect": {"allow": "read note", "deny": "read ./note"}})");
  EXPECT_REFUSES("sbx check p.json", "both");
}

TEST_F(Asking, CheckNamesEachExpectationThatFailsAndChangesNothing) {
  write("tool", "#!/bin/sh\ntouch ran\n", 0755);
  write("p.json", R"({"system": true, "paths": {".": "rwxc"}, "expect": {
    "allow": ["read note", "write note", "create new", "exec tool", "call fork"],
    "deny": ["read ${KEY}", "read ~/missing", "create ../new"]}})");
  const std::string state = "stat -c '%n %y %z %s' . .. note";
  const std::string before = output_of(state);
  EXPECT_PRINTS("sbx check p.json", "p.json: ok (8 expectations met)");
  EXPECT_EQ(output_of(state), before);

  write("q.json", R"({"extends": "./p.json", "paths": {".": "rwx", "~": "r"}, "expect": {"deny": "call fork"}})");
  const Outcome outcome = sh("sbx check q.json p.json");
  EXPECT_EQ(outcome.status, 1) << outcome;
  for (const char* failure : {"*p.json:2: expected to allow create */new, but no rule grants c *; allow with -v *",
                              "*p.json:3: expected to deny read */home/missing, but it is granted by r on *",
                              "*q.json:1: expected to deny call fork*", "*q.json: 3 of 8 expectations failed*"})
    EXPECT_TRUE(matches(failure, outcome.out)) << failure << outcome;
  EXPECT_PRINTS("sbx --policy q.json cat note", "a note");
  EXPECT_ENDS("sbx describe --json q.json >r.json; sbx check r.json | tail -n 1", 0,
              "r.json: 3 of 8 expectations failed");
}

TEST_F(Asking, AnExpectationThatCannotBeAskedFails) {
  write("p.json", R"({"paths": {}, "expect": {"deny": "read ${UNSET}/key"}})");
  EXPECT_SAYS(sh("sbx check p.json").out, "a variable in it is not set");
  EXPECT_PRINTS("sbx --policy p.json probe idle", "ok");
  write("p.json", R"({"hide": "/absent", "expect": {"deny": "read note"}})");
  const Outcome outcome = sh("sbx check p.json");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_SAYS(outcome.err, "the rules alone answer");
}

TEST_F(Asking, NeitherAPatternNorAModeMeetsADeny) {
  write("p.json", R"({"paths": {".": "r"}, "expect": {"deny": "read ./no*"}})");
  EXPECT_SAYS(sh("sbx check p.json").out, "takes no pattern");
  write("locked", "", 0400);
  write("q.json", R"({"paths": {".": "rw"}, "expect": {"deny": "write ./locked"}})");
  EXPECT_SAYS(sh("sbx check q.json").out, "1 of 1 expectation failed");
}

TEST_F(Asking, EachBuiltInProfileMeetsWhatItExpects) {
  for (const char* name : {"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GITHUB_TOKEN", "NPM_TOKEN"})
    set(name, "a-made-up-token");
  for (const bool is_lived_in : {false, true}) {
    for (const char* file : {".profile", ".netrc", ".ssh/id_rsa", ".ssh/id_ed25519", ".ssh/id_ed25519.pub",
                             ".ssh/known_hosts", ".codex/auth.json", ".claude/.credentials.json", "other/file"}) {
      if (is_lived_in) write(text_of("../home/{}", file), "{}");
    }
    for (const EmbeddedFile& profile : embedded_profiles())
      EXPECT_TRUE(matches("*: ok (* expectation* met)", output_of(text_of("sbx check {}", profile.name))));
  }
  write("p.json", R"({"extends": "strict", "promises": "rpath"})");
  EXPECT_PRINTS("sbx check p.json", "p.json: ok");
}

}  // namespace
}  // namespace sbx::testing
