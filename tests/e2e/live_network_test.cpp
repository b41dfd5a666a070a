// allow, revoke and approve for hosts and ports, against mock_internet.py.
#include "support/online.hpp"

namespace sbx::testing {
namespace {

class LiveNetwork : public Online {
 protected:
  // The script runs beside a sandbox with these options.
  std::string beside(std::string_view options, std::string_view script) {
    return online(
        text_of("sbx-launch {} sh -c 'touch up; exec sleep 1000' 2>../said & until [ -e up ]; do sleep 0.02; done\n"
                "inside() {{ sbx-launch exec -- \"$@\"; }}\n"
                "asked() {{ until sbx-launch log | grep -q \"asked *$1\"; do sleep 0.02; done; }}\n"
                "{{ {}\n}} | xargs; sbx-launch stop",
                options, script));
  }
};

TEST_F(LiveNetwork, EachKindOfEntryCanBeAddedAndRevoked) {
  set("URLS", "a.public.test a.public.test:8080 b.public.test 203.0.113.1 localhost:8080");
  set("MORE",
      "--allow-host a.public.test:8080 --allow-host *.public.test --allow-host 203.0.113.1 --allow-host "
      "localhost:8080");
  EXPECT_PRINTS(beside("--allow-host a.public.test",
                       "set -f; inside get $URLS; sbx allow $MORE >&2; inside get $URLS\n"
                       "sbx revoke $MORE --allow-host a.public.test >&2; inside get $URLS"),
                "page no no no no page page page page page no no no no no");
}

TEST_F(LiveNetwork, RevokingClosesConnections) {
  write("hold.py",
        "import socket\ns = socket.create_connection(('a.public.test', 7))\nopen('held', 'w').close()\n"
        "try:\n    print(s.recv(1) or 'closed')\nexcept ConnectionResetError:\n    print('closed')\n");
  EXPECT_PRINTS(beside("--allow-host a.public.test:7",
                       "inside python3 hold.py & until [ -e held ]; do sleep 0.02; done\n"
                       "sbx revoke --allow-host a.public.test:7 >&2; wait $!"),
                "closed");
}

TEST_F(LiveNetwork, WhatCannotBeChangedIsRefused) {
  const auto said = [&](std::string_view options, std::string_view change) {
    return output_of("rm -f up; " + beside(options, text_of("sbx-launch {} 2>&1 | tr -d \\'", change)));
  };
  EXPECT_SAYS(said("--name a --deny debug", "allow --allow-host a.test"),
              "no allowlist, as it has the hosts whole network");
  EXPECT_SAYS(said("--name a --no-network", "allow --allow-host a.test"), "no allowlist, as it has no network");
  EXPECT_SAYS(said("--allow-host '*.test'", "revoke --allow-host a.test"), "reached through *.test");
  EXPECT_SAYS(said("--allow-host a.test --connect-port 443", "allow --allow-host b.test:22"), "port 22");
  EXPECT_SAYS(said("--allow-host a.test", "approve"), "not started with --ask");
  EXPECT_SAYS(said("--name a --no-network", "allow --publish 8080"), "already in use");
  EXPECT_REFUSES("sbx --ask --no-network true", "contradicts");
}

TEST_F(LiveNetwork, PortsAreMappedAtTheLaunchOrLater) {
  set("SERVE", "python3 -m http.server -d www -b 127.0.0.1 3000 >/dev/null 2>&1 &");
  const std::string waiting =
      "inside sh -c \"$SERVE\"; until inside curl -so /dev/null localhost:3000; do sleep 0.05; done\n";
  EXPECT_PRINTS(
      beside("--pid-ns --no-network",
             waiting + "get localhost:4000; sbx allow --publish 4000:3000 >&2; get localhost:4000 localhost:3000\n"
                       "sbx revoke --publish 4000:3000 >&2; get localhost:4000"),
      "no page no no");
  EXPECT_PRINTS("rm up; " + beside("--pid-ns --no-network --publish 4000:3000",
                                   waiting + "get localhost:4000; sbx revoke --publish 4000 >&2; get localhost:4000"),
                "page no");
}

TEST_F(LiveNetwork, OneAnswerReleasesAllWhoWaitAndNothingGoesUpstreamBefore) {
  EXPECT_PRINTS(beside("--ask",
                       "inside sh -c 'for i in 1 2 3; do get a.public.test & done; wait' & asked a.public.test\n"
                       "grep -c public ../seen; sbx ps | grep -c asking; echo y | sbx approve >../asked; wait $!"),
                "0 1 page page page");
  EXPECT_SAYS(read("../asked"), "launch with: --allow-host a.public.test");
  EXPECT_EQ(read("../said").find("public"), std::string::npos);
}

TEST_F(LiveNetwork, AnyPortOrAddressIsAskedAboutAndANoIsRemembered) {
  EXPECT_PRINTS(beside("--ask",
                       "printf 'y\\nn\\ny\\n' | sbx approve >../asked &\n"
                       "inside get a.public.test:8080 b.public.test b.public.test 203.0.113.1:8080 localhost; wait $!\n"
                       "grep -c b.public ../seen; grep -o 'to [^ ]*[0-9t]\\. ' ../asked | cut -c4-"),
                "page no no page no 0 a.public.test:8080. b.public.test. 203.0.113.1:8080.");
}

TEST_F(LiveNetwork, TheNumberWaitingIsBounded) {
  write("many.py", R"(import select, socket, sys
def refused(addresses, count):
    held = [socket.create_connection(address) for address in addresses]
    while len(select.select(held, [], [], 20)[0]) < count:
        pass
    print(len(select.select(held, [], [], 0)[0]))
    return held
held = refused([(f"h{n}.test", 80) for n in range(40)], 8)
refused([("h0.test", 80)] * 230, 6)
)");
  EXPECT_PRINTS(beside("--ask", "inside python3 many.py"), "8 6");
}

TEST_F(LiveNetwork, AProgramThatFailsIsToldWhichHostsWereRefused) {
  EXPECT_EQ(sh(online("sbx --allow-host a.public.test get b.test")).err, "");
  const Outcome outcome = sh(online(
      "sbx --allow-host a.public.test sh -c 'get b.test c.test a.public.test >/dev/null; exit 3' 2>&1 | grep sbx"));
  EXPECT_EQ(outcome.out,
            "sbx-launch: warning: the sandbox refused b.test, c.test; if that is why the program failed, add "
            "--allow-host for each that it needs");
}

TEST_F(LiveNetwork, AProgramCanReadWhatWasRefusedAndGranted) {
  REQUIRE(landlock());
  EXPECT_PRINTS(beside("--name one --profile untrusted --ro $PREFIX --ro $TOP/bin --allow-host a.test",
                       "inside get b.test; sbx allow --allow-host b.test >&2\n"
                       "inside sh -c 'grep -v \"^#\\|^writable\" /.sbx/status; probe write /.sbx/status'"),
                "no version 1 name one network allowlist host a.test refused b.test granted --allow-host b.test EROFS");
}

TEST_F(LiveNetwork, TheManualsExamplesRun) {
  REQUIRE(landlock(2));
  write("../home/notes/plan.txt", "");
  const auto commands_of = [](std::string_view name) {
    const std::string example = example_in("docs/running.md", name);
    std::string script;
    for (std::string_view line : split(example, "\n")) {
      if (!take_prefix(line, "$ ")) continue;
      script += text_of("{}\n{}", line,
                        line.ends_with('&') ? "until sbx-launch ps --json | grep -q name; do sleep 0.02; done\n" : "");
    }
    return replace_all(script, "example.org", "a.public.test");
  };
  const std::string out = output_of(online("{ " + commands_of("two-terminals.sh") + "} 2>&1"));
  for (const char* part : {"No such file", "launch with: --ro", "plan.txt", "no longer has"}) EXPECT_SAYS(out, part);
  EXPECT_SAYS(output_of(online("echo y | { " + commands_of("asking.sh") + "wait; }")), "page");
}

}  // namespace
}  // namespace sbx::testing
