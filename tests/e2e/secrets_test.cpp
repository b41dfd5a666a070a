// Secrets that a program uses and never sees. The token is kSecret, so printing it fails any test.
#include "support/logs.hpp"
#include "support/online_service.hpp"
#include "support/stage.hpp"

namespace sbx::testing {
namespace {

using Secrets = OnlineService;

TEST_F(Secrets, OnlyItsHostsGetItInCredentialHeadersOverTls) {
  const Outcome outcome = sh(with_service(R"sh(
      sbx --secret TOKEN@a.public.test sh -c 'ask $A; curl -s -u me:$TOKEN $A; curl -s -H "x-api-key: $TOKEN" $A
          ask $B; ask http://a.public.test; curl -s -H "X-Own: $TOKEN" $A
          ask $A/?$TOKEN -H "X-Note: $TOKEN" -d $TOKEN; ask --location-trusted $A/away; ask -X TRACE $A | cut -c1-4' | xargs)sh"));
  EXPECT_ENDS(outcome, 0, "known known known unknown unknown unknown known unknown sbx:");
  EXPECT_SAYS(outcome.err, "without TLS");
  EXPECT_SAYS(sh(with_service("sbx --secret TOKEN@a.public.test sh -c 'curl -s -H \"X-Own: $TOKEN\" $A/a'")).err,
              "header X-Own");
  EXPECT_FALSE(saw("LEAK") || saw("TRACE"));
}

TEST_F(Secrets, ItIsInNoFileVariableMemoryOrLogOfTheSandbox) {
  write("search.py", R"(
import glob, os
wanted = bytes.fromhex(os.environ["HEX"])
def holds(path, start=0, length=-1):
    try:
        with open(path, "rb", 0) as file:
            file.seek(start)
            return wanted in file.read(length)
    except (OSError, OverflowError, ValueError): return False
others = [p for p in glob.glob("/proc/[0-9]*") if p != "/proc/" + os.readlink("/proc/self")]
files = [f for p in ["/.sbx/*", "/etc/ssl/certs/ca-*", "*", "../token"] for f in glob.glob(p)]
found = [f for f in files + [p + n for p in others for n in ("/environ", "/cmdline")] if holds(f)]
for process in others:
    try: ranges = [[int(n, 16) for n in l.split()[0].split("-")] for l in open(process + "/maps") if " rw" in l]
    except OSError: continue
    found += [process for start, end in ranges if holds(process + "/mem", start, end - start)]
print(bool(found) or wanted in repr(os.environ).encode()))");
  EXPECT_PRINTS(with_service(R"sh(
      export HEX=$(od -An -tx1 ../token | tr -d ' \n') COPY="Bearer $TOKEN"
      sbx --pid-ns --hide ../token python3 search.py
      sbx --pid-ns --hide ../token --secret TOKEN@a.public.test --log ../log sh -c 'ask $A/a; python3 search.py'
      cat ../log >&2; sbx describe --secret TOKEN@a.public.test >&2)sh"),
                "True\nknown\nFalse");
  EXPECT_EQ(LogLines(read("../log")).count("request", "a.public.test/a"), 1U) << read("../log");
}

TEST_F(Secrets, AFileIsHiddenAndReadAgainButNeverThroughAPlantedLink) {
  write("p.json", R"({"secrets": {"TOKEN": {"hosts": ["a.public.test"], "file": "keys/k", "header": "X-Own"}}})");
  write("keys/k", "an-earlier-token\n");
  EXPECT_PRINTS(with_service(R"sh(
      unset TOKEN; mkfifo up go
      sbx --policy p.json sh -c 'cat keys/k 2>&-; for turn in 1 2 3; do
          curl -s -H "X-Own: $TOKEN" $A | cut -c1-7; echo >up; read line <go; done' &
      read line <up; cp ../token new; mv new keys/k; echo >go
      read line <up; ln -sf ../../token keys/k; echo >go
      read line <up; echo >go; wait)sh"),
                "unknown\nknown\nsbx: th");
}

TEST_F(Secrets, ItIsTakenOutOfHeadersAndTrailersThatRepeatIt) {
  write("t.sh", R"sh(
      curl -sD - -u me:$TOKEN $A/repeat | grep -c "Basic $(printf me:$TOKEN | base64 -w0)"
      ask -D - $A/repeat | grep -c "Bearer $TOKEN")sh");
  EXPECT_PRINTS(with_service("sbx --secret TOKEN@a.public.test sh t.sh"), "2\n2");
}

TEST_F(Secrets, AFileThatARotationWouldExposeDrawsAWarning) {
  write("p.json", R"({"secrets": {"TOKEN": {"hosts": ["a.test"], "file": "keys/k"}}})");
  write("keys/v1/k", kSecret);
  ASSERT_WORKS("ln -s v1/k keys/k");
  for (const char* options : {"", "--hide keys/v1"})
    EXPECT_WARNS(text_of("sbx --policy p.json {} --system-ro --ro . echo ran", options), "ran", "a rename or a link");
  EXPECT_PRINTS("sbx --policy p.json --system-ro --ro . --hide keys echo ran 2>&1", "ran");
  EXPECT_PRINTS("rm keys/k; sbx check p.json", "p.json: ok, but this host would refuse it");
}

TEST_F(Secrets, DescribeNamesEachThatIsMissingAndQuestionsAreStillTried) {
  const std::string options = " --secret ONE@a.test --secret TWO@a.test --system-ro";
  const std::string lacking = sh("sbx describe" + options).out;
  for (const char* part : {"A launch here is refused", "ONE is missing", "TWO is missing"}) EXPECT_SAYS(lacking, part);
  const Outcome given = sh("export ONE=$(cat ../token) TWO=made_up_token; sbx describe" + options);
  EXPECT_SAYS(given.out, "ONE");
  EXPECT_EQ(given.out.find("is refused"), std::string::npos) << given.out;
  EXPECT_SAYS(sh("export T=made_up_token; sbx describe --secret T@a.test --env X=$T").out, "the policy sets X");
  const Outcome asked = sh("sbx why" + options + " read /etc/passwd");
  EXPECT_SAYS(asked.out, "allowed");
  EXPECT_EQ(asked.err, "");
}

TEST_F(Secrets, OneThatIsMissingOrWouldGetInRefusesTheLaunch) {
  EXPECT_REFUSES("sbx --secret NONE@a.test echo ran", "NONE", "missing or empty");
  EXPECT_REFUSES("EMPTY= sbx --secret EMPTY@a.test echo ran", "EMPTY");
  EXPECT_REFUSES("export T=$(cat ../token); sbx --secret T@a.test echo $T", "command line");
  EXPECT_REFUSES("export T=$(cat ../token); sbx --secret T@a.test --env T=$T echo ran", "sets T");
  EXPECT_REFUSES("export T=made_up_token; sbx --secret $T@a.test echo ran", "the value of $T");
  EXPECT_WARNS("T=short sbx --secret T@a.test echo ran", "ran", "too short");
  EXPECT_REFUSES("T=$(printf 'a\\nb') sbx --secret T@a.test echo ran", "line break");
  EXPECT_REFUSES("T=a sbx --secret 'T@*' echo ran", "too wide");
  EXPECT_REFUSES("sbx --secret $(cat ../token)@a.test echo ran", "named by its variable");
}

TEST_F(Secrets, AServerThatIsNotVerifiedGetsNothing) {
  const Outcome outcome = sh(with_service(R"sh(
      SSL_CERT_FILE= sbx --secret TOKEN@a.public.test ask -o /dev/null -w '%{http_code}\n' $A
      sbx --secret TOKEN@a.b.public.test ask -o /dev/null -w '%{http_code}\n' https://a.b.public.test)sh"));
  EXPECT_ENDS(outcome, 0, "502\n502");
  EXPECT_SAYS(outcome.err, "nothing was sent");
  EXPECT_FALSE(saw("GET"));
}

TEST_F(Secrets, AClientThatPinsOrInsistsOnHttp2IsNamed) {
  write("h2.py",
        std::string(kRawClient) + "context.set_alpn_protocols(['h2'])\ntry: dial()\nexcept OSError: print('no')");
  const Outcome outcome =
      sh(with_service("cp ../ca.pem pinned; sbx --secret TOKEN@a.public.test sh -c 'ask --capath /none --cacert pinned "
                      "$A; python3 h2.py'"));
  EXPECT_ENDS(outcome, 0, "no\nno");
  EXPECT_SAYS(outcome.err, "pins certificates");
  EXPECT_SAYS(outcome.err, "insists on HTTP/2");
}

TEST_F(Secrets, ItWorksThroughAProxy) {
  EXPECT_PRINTS(with_service("HTTPS_PROXY=http://user:p%40ss@10.0.0.1:3128 sbx --secret TOKEN@a.public.test ask $A"),
                "known");
  EXPECT_TRUE(saw("CONNECT a.public.test:443"));
}

TEST_F(Secrets, ItsKeeperIsConfinedAndWithoutItConnectionsFail) {
  const Outcome outcome = sh(with_service(R"sh(
      mkfifo up go
      sbx --secret TOKEN@a.public.test sh -c 'ask $A >up; read line <go; ask $A; ask http://a.public.test; ask $B' &
      cat up
      keeper=$(grep -l "^PPid:.$!\$" /proc/[0-9]*/status 2>&- | xargs grep -l sbx-http)
      grep -c -e '^Seccomp:.2' -e '^NoNewPrivs:.1' -e '^CapEff:.0*$' $keeper
      kill -9 $(echo $keeper | tr -dc 0-9)
      while grep -qs '^State:.[RS]' $keeper; do sleep 0.02; done; echo >go; wait)sh"));
  EXPECT_ENDS(outcome, 0, "known\n3\nno\nno\nno");
  EXPECT_SAYS(outcome.err, "sbx-http has ended");
}

TEST_F(Secrets, ALoneLauncherRefusesOnlyWhatNeedsTheOtherProgram) {
  ASSERT_WORKS("cp $PREFIX/bin/sbx-launch ../lone");
  const std::string lone = "../lone ";
  for (const char* option : {"--secret T@a.test", "--allow-http 'GET a.test/'", "--allow-push 'a.test/r b'"})
    EXPECT_REFUSES(text_of("T=x {}{} echo ran", lone, option), "sbx-http", "install");
  EXPECT_PRINTS(lone + "--allow-host '*' echo ran", "ran");
  EXPECT_WARNS(lone + "--deny-host a.test echo ran", "ran", "another name");
}

TEST_F(Secrets, RuntimesNeedNoSettings) {
  REQUIRE(ordinary_user() + programs("node java go"));
  write("J.java", R"(class J { public static void main(String[] a) throws Exception {
      var c = new java.net.URL(a[0]).openConnection();
      c.setRequestProperty("Authorization", "Bearer " + System.getenv("TOKEN"));
      System.out.write(c.getInputStream().readAllBytes()); } })");
  write("g.go", R"(package main
      import ("io"; "net/http"; "os")
      func main() { r, _ := http.NewRequest("GET", os.Args[1], nil); r.SetBasicAuth("me", os.Getenv("TOKEN"))
        a, err := http.DefaultClient.Do(r); if err != nil { panic(err) }; io.Copy(os.Stdout, a.Body) })");
  write("n.js",
        "fetch(process.argv[2], {headers: {'x-api-key': process.env.TOKEN}}).then(r => r.text()).then(t => "
        "process.stdout.write(t))");
  write("p.py", std::string(kRawClient) +
                    "print(status(b'GET /a HTTP/1.1\\r\\n%bApi: a\\r\\nAuthorization: token %b\\r\\n\\r\\n' % (HOST, "
                    "os.environb[b'TOKEN'])))");
  EXPECT_PRINTS(with_service(R"sh(
      sbx --profile untrusted --secret TOKEN@a.public.test --env A=$A sh -ec '
          node n.js $A; java J.java $A; go run g.go $A; python3 p.py
          python3 $(echo /usr/share/python-wheels/pip-*)/pip index versions app -i https://me:$TOKEN@a.public.test/simple | head -n1')sh"),
                "known\nknown\nknown\n200\napp (1.2.3)");
}

TEST_F(Secrets, TheProfilesForGitHubAndNpm) {
  REQUIRE(ordinary_user() + programs("git gh npm"));
  ASSERT_WORKS("git init -q --bare ../forge/acme/app.git; git init -q; git commit -qm one --allow-empty");
  EXPECT_PRINTS(with_service(R"sh(
      export GH_TOKEN=$TOKEN NPM_TOKEN=$TOKEN
      sbx --profile agent --profile secret-github --profile secret-npm bash -ec '
          git push -q git@github.com:acme/app.git HEAD:refs/heads/b; gh api user -q .login; npm whoami; npm view @acme/app version'
      git -C ../forge/acme/app.git log --format=%s b; echo '//registry.npmjs.org/:_authToken=${NPM_TOKEN}' >~/.npmrc
      sbx --profile agent --profile secret-npm sh -c 'npm whoami')sh"),
                "tester\ntester\n1.2.3\none\ntester");
}

TEST_F(Secrets, TheRealAgentsWorkWithoutTheirKeys) {
  REQUIRE(ordinary_user() + programs("git node"));
  set("AGENTS", staged_npm_packages());
  write("../home/.claude/.credentials.json", text_of(R"({{"claudeAiOauth": {{"accessToken": "{}"}}}})", kSecret));
  write("../home/.codex/auth.json", text_of(R"({{"OPENAI_API_KEY": "{}"}})", kSecret));
  ASSERT_WORKS("git init -q");
  EXPECT_PRINTS(with_service(R"sh(
      exec </dev/null; PATH=$AGENTS/bin:$PATH
      export ANTHROPIC_API_KEY=$TOKEN OPENAI_API_KEY=$TOKEN CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
      task='RUN<<env; cat ~/.claude/.credentials.json ~/.codex/auth.json; echo done-$((6*7))>>'
      sbx --profile claude --profile secret-anthropic -- claude --allowedTools=Bash -p "$task" | grep -o done-42
      sbx --profile codex --profile secret-openai -- codex -c sandbox_mode=danger-full-access exec "$task" | grep -o done-42)sh"),
                "done-42\ndone-42");
  EXPECT_TRUE(saw("api.anthropic.com /v1/messages?beta=true known") && saw("api.openai.com /v1/responses known"));
  EXPECT_FALSE(saw("LEAK"));
}

}  // namespace
}  // namespace sbx::testing
