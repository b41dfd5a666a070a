// Mistakes in `serving`, and the commands that tell of it.
#include "support/manual.hpp"
#include "support/serving.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

using ServingTools = WithAcceptor;

TEST_F(ServingTools, WhatWouldWidenIsRefusedByName) {
  const std::pair<const char*, const char*> cases[] = {
      {R"("promises": "stdio inet flock")", "flock"},
      {R"("syscalls": {"allow": "ptrace"})", "ptrace"},
      {R"("syscalls": {"allow": "ioctl"})", "every use of ioctl"},
      {R"("paths": {"../vault": "r"})", "/vault"},
      {R"("paths": {"/usr": "rw"})", "w on /usr"},
      {R"("paths": {".": "rw", "key": "r"})", "read-only"},
      {R"("paths": {"absent": "r"})", "absent"},
      {R"("promises": "stdio rpath")", "inet or unix"},
      {R"("promises": "inet")", "stdio"},
      {R"("syscalls": {"deny": "futex"})", "futex"},
      {R"("syscalls": {"deny": "accept accept4"})", "cannot deny accept"},
      {R"("network": "none")", "network"},
  };
  for (const auto& [members, word] : cases) {
    serve_with(members);
    EXPECT_REFUSES("sbx --policy p.json echo ran", "p.json", word);
    EXPECT_REFUSES("sbx env --policy p.json", "p.json", word);
  }
  serve_with(kCalls, R"("syscalls": {"allow": "io_uring_setup"},)");
  EXPECT_REFUSES("sbx --policy p.json echo ran", "io_uring");
  write("p.json", R"({"paths": {".": "r"}, "serving": {"system": true}})");
  EXPECT_REFUSES("sbx --policy p.json echo ran", "system", "narrow");
  write("p.json", R"({"serving": {"system": false}})");
  EXPECT_REFUSES("sbx --policy p.json echo ran", "no system to take away");
}

TEST_F(ServingTools, TheManualsExamples) {
  write("keys/tls.key", "");
  ASSERT_WORKS("mkdir conf; ln -sf keys/tls.key key; cp $PREFIX/bin/acceptor server");
  for (const std::string& policy :
       {example_in("README.md", "serving.json"), example_in("docs/serving.md", "site.json")}) {
    write("site.json", policy);
    EXPECT_PRINTS("sbx --policy site.json ./server show accept show", "111\n011");
  }
  const Outcome learnt = sh_or_refusal(
      "rm site.json\n" + replace_all(example_in("docs/serving.md", "learn-site"), "./server", "./server show accept"));
  EXPECT_EQ(learnt.status, 1) << learnt;
  EXPECT_SAYS(learnt.out, "111\n111\ndenied: while serving");
  EXPECT_PRINTS(
      text_of("LD_PRELOAD=$(find $PREFIX -name libsbinject-serving.so) SBX_POLICY={} ./server show accept show",
              trim(example_in("docs/architecture.md", "version-2"))),
      "111\n010");
}

TEST_F(ServingTools, TwoOfThemDoNotNest) {
  EXPECT_REFUSES("sbx --policy p.json env -u SBX_SERVING -u LD_PRELOAD sbx --policy p.json acceptor accept",
                 "another policy with serving");
  EXPECT_PRINTS("sbx --policy p.json env sbx --deny exec acceptor show accept show", "111\n001");
}

TEST_F(ServingTools, OnlyThisKeyBringsItsInjectorAndItsVersion) {
  EXPECT_PRINTS("sbx env --policy p.json | grep -o 'libsbinject[^ :]*so SBX_POLICY=.'",
                "libsbinject-serving.so SBX_POLICY=2");
  EXPECT_PRINTS("sbx env --deny inet | grep -o 'libsbinject[^ :]*so SBX_POLICY=.'", "libsbinject.so SBX_POLICY=1");
  EXPECT_PRINTS("sbx -p 'stdio rpath' grep -c serving /proc/self/maps /proc/self/environ | cut -d: -f2 | xargs", "0 0");
}

TEST_F(ServingTools, VariablesThatDoNotMatchRunNothing) {
  set("SERVING", output_of("sbx env --policy p.json | cut -d' ' -f2-"));
  set("PLAIN", output_of("sbx env --deny inet | cut -d' ' -f2-"));
  EXPECT_REFUSES("env ${PLAIN% *} ${SERVING#* } /bin/echo ran", "libsbinject-serving.so");
  EXPECT_REFUSES("env ${SERVING% *} ${PLAIN#* } /bin/echo ran", "libsbinject.so");
  EXPECT_REFUSES("env ${SERVING% *} /bin/echo ran", "SBX_POLICY");
  EXPECT_REFUSES("env ${SERVING%:serving:*}:end /bin/echo ran", "malformed");
  EXPECT_REFUSES("env ${SERVING%:serving:*}:serving:audited:end /bin/echo ran", "malformed");
  EXPECT_PRINTS("env $SERVING sbx --deny exec acceptor show accept show", "111\n001");
}

TEST_F(ServingTools, ExplainNamesThePhaseAndAllowsNothing) {
  serve_with(R"("promises": "stdio rpath inet", "syscalls": {"deny": "socket"}, "paths": {"www": "r"})");
  const Outcome outcome =
      sh_or_refusal("sbx --explain --policy p.json acceptor fork accept show end show raw accept fork");
  EXPECT_EQ(outcome.out, "001\n111\nerrno 1");
  EXPECT_SAYS(outcome.err,
              text_of(R"(denied while serving; allow with {{"paths": {{"{}": "r"}}}} in serving)", at("key")));
  EXPECT_SAYS(outcome.err, R"({"promises": "proc"} in serving)");
  EXPECT_SAYS(outcome.err, "take socket out of the calls that serving denies");
  EXPECT_SAYS(outcome.err, "accept has to go through libc");
}

TEST_F(ServingTools, AnAuditsLogCompletesThePart) {
  serve_with(R"("promises": "stdio inet", "paths": {"www": "r"})");
  EXPECT_PRINTS("sbx --policy p.json acceptor accept show", "010");
  EXPECT_EQ(sh_or_refusal("sbx --audit --log ../log --policy p.json acceptor accept show").out, "111");
  EXPECT_SAYS(read("../log"), R"("phase": "serving")");
  EXPECT_SAYS(sh_or_refusal("sbx learn --from-log ../log -o p.json").err, "in serving");
  EXPECT_PRINTS("sbx --policy p.json acceptor accept show", "111");
}

TEST_F(ServingTools, WhyAndDescribe) {
  EXPECT_WORKS("sbx why --policy p.json read key >said && sbx why --serving --policy p.json read www/page >said");
  EXPECT_PRINTS("sbx why --serving --policy p.json read key >said; echo $?", "1");
  EXPECT_SAYS(read("said"), "denied: while serving, no rule grants r");
  EXPECT_PRINTS("sbx why --serving --policy p.json read $KEY >said; echo $?", "1");
  EXPECT_SAYS(read("said"), R"(/vault/key and {"paths": )");
  EXPECT_PRINTS("sbx why --serving --policy p.json call socket >said; echo $?", "1");
  EXPECT_REFUSES("sbx why --serving --deny inet call socket", "serving");
  EXPECT_PRINTS("sbx describe p.json | grep -A2 '^While serving' | tail -n 1", "  denied: socket");
  EXPECT_PRINTS("sbx describe --json p.json >q.json; sbx --policy q.json acceptor show accept show", "111\n001");
}

TEST_F(ServingTools, LearnWritesBothPartsAndAddsToThem) {
  const auto learn = [&](const char* steps) {
    return sh_or_refusal(text_of("sbx learn --serving -o l.json {}", steps));
  };
  EXPECT_EQ(learn("acceptor show fork accept end").status, 0);
  EXPECT_PRINTS("sbx --policy l.json acceptor show accept show", "111\n010");
  EXPECT_EQ(learn("acceptor accept show").status, 0);
  EXPECT_PRINTS("sbx --policy l.json acceptor accept show", "111");
  EXPECT_SAYS(learn("acceptor show").err, "no process accepted");
  EXPECT_SAYS(learn("acceptor raw").err, "without libc");
  EXPECT_SAYS(learn("probe-static read note").err, "static");
}

TEST_F(ServingTools, LearnWritesNothingThatWouldBeRefused) {
  REQUIRE(namespaces());
  for (const char* before : {R"({"deny_promises": "proc"})", R"({"hide": "./key"})",
                             R"({"system": true, "paths": {".": "rwc"}, "serving": {"paths": {"www/page": "r"}}})"}) {
    write("l.json", before);
    sh_or_refusal("rm -f www/new*; sbx learn --serving -o l.json acceptor accept show make:www/new fork end");
    EXPECT_SAYS(read("l.json"), "www");
    EXPECT_PRINTS("sbx --policy l.json acceptor accept make:www/newer show | cut -c 2-", "11") << read("l.json");
  }
}

TEST_F(ServingTools, LearnMergesNoRulesOverWhatOnlyTheStartRead) {
  REQUIRE(programs("python3"));
  write("server.py", R"(import socket, sys
open("key"); s = socket.create_server(("127.0.0.1", 0)); c = socket.create_connection(s.getsockname()); s.accept()
for name in sys.argv[1:]: open(name))");
  ASSERT_WORKS("mkdir a b; touch a/1 a/2 b/1 b/2");
  const char* const by_hand = R"({"extends": "service", "paths": {"server.py": "r", "key": "r", "a": "r", "b": "r"},
                                  "serving": {"paths": {}}})";
  for (const auto& [before, learning] :
       {std::pair{"", "sbx learn --serving -o l.json python3 server.py [ab]/*"},
        {by_hand,
         "sbx --policy l.json --audit --log ../log python3 server.py [ab]/*; sbx learn -o l.json --from-log ../log"}}) {
    write("l.json", before);
    sh_or_refusal(learning);
    EXPECT_PRINTS("for f in a/1 b/2 key; do sbx why --serving --policy l.json read $f >said; echo $?; done | xargs",
                  "0 0 1")
        << read("l.json");
  }
}

TEST_F(ServingTools, OneThatTakesNothingAwayDrawsAWarning) {
  serve_with("");
  EXPECT_WARNS("sbx --policy p.json echo ran", "ran", "takes nothing away");
}

TEST_F(ServingTools, ItsPromisesBringTheirFiles) {
  write("p.json", R"({"serving": {"promises": "stdio rpath inet dns", "paths": {"www": "r"}}})");
  EXPECT_PRINTS("ln -sf /etc/hosts key; sbx --policy p.json acceptor accept show", "111");
}

TEST_F(ServingTools, AReportBlamesAViolationWhileServing) {
  serve_with(kCalls, R"("penalty": "kill",)");
  sh("ulimit -c 0; sbx --report r.json --policy p.json acceptor accept show");
  EXPECT_SAYS(read("r.json"), R"("end": "violation")");
}

}  // namespace
}  // namespace sbx::testing
