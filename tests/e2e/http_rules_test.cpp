// network.http, network.push, network.deny and *, and HTTP itself on its way through sbx-http.
#include "support/listener.hpp"
#include "support/logs.hpp"
#include "support/online_service.hpp"

namespace sbx::testing {
namespace {

using HttpRules = OnlineService;

TEST_F(HttpRules, EveryRequestOnAConnectionIsJudgedAndARefusalNamesItsCure) {
  EXPECT_PRINTS(with_service(R"sh(
      sbx --allow-http 'GET a.public.test/a/*' --allow-http '* a.public.test/b/**' --log ../log sh -c '
          ask -w "%{num_connects}\n" $A/a/1 $A/a/1/2 $A/b/1/2 | cut -c1-5; ask -d x $A/b/1; ask $B; ask http://a.public.test/c | cut -c1-4
          ask -X DELETE $A/a/1 | grep -o -e "--allow.*"')sh"),
                "known\n1\nsbx: \n0\nknown\n0\nknown\nknown\nsbx:\n--allow-http 'DELETE a.public.test/a/1'");
  EXPECT_FALSE(saw("/a/1/2") || saw("DELETE") || saw("/c"));
  EXPECT_EQ(LogLines(read("../log")).count("denied"), 3U) << read("../log");
}

TEST_F(HttpRules, WhatCanBeReadInTwoWaysIsRefused) {
  write("c.py", std::string(kRawClient) + R"(
def request(line, fields=b"", body=b""): return line + b" HTTP/1.1\r\n" + HOST + fields + b"\r\n" + body
print(status(request(b"GET /ok/a")), status(request(b"GET /ok/@scope%2fname")))
print({status(request(b"GET " + path)) for path in [b"/ok/../x", b"/ok/%2e%2e/x", b"/ok/%252e%252e/x", b"/ok/..;/x",
       b"/ok/..%2fx", b"/ok\\..\\x", b"/ok//x", b"/ok/%zz", b"/ok/%00", b"https://b.public.test/ok/a", b"/ok/a?_method=PUT"]})
print({status(request(b"POST /ok/a", fields, b"0\r\n\r\n")) for fields in [b"Content-Length: 5\r\nContent-Length: 0\r\n",
       b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n", b"Transfer-Encoding: gzip, chunked\r\n", b"Content-Length: +5\r\n",
       b"Content_Length: 5\r\n", b"A: b\r\n c\r\n", b"A: b\nContent-Length: 5\r\n", b"Content-Length : 5\r\n", HOST,
       b"X-HTTP-Method-Override: PUT\r\n", b"A: " + b"b" * 70000 + b"\r\n"]})
print(status(request(b"GET /ok/a", b"Content-Length: 1\r\n", b"x")), status(b"GET /ok/a HTTP/1.1\r\nHost: b.public.test\r\n\r\n")))");
  EXPECT_PRINTS(with_service("sbx --allow-http 'GET a.public.test/ok/**' --allow-http 'POST a.public.test/ok/**' "
                             "python3 c.py; grep -c -e ^GET -e ^POST ../seen"),
                "401 401\n{400}\n{400}\n400 403\n2");
}

TEST_F(HttpRules, AnotherNameForTheSameAddressIsNoWayAround) {
  EXPECT_PRINTS(with_service(R"sh(
      tries='ask $A/x --connect-to ::b.public.test; ask $A/x --connect-to ::203.0.113.1
             ask -H "Host: a.public.test" http://b.public.test/x | cut -c1-5; ask http://a.public.test:8080/x; ask $B/y'
      hosts='--allow-host * --allow-host *:8080 --allow-host 203.0.113.1'; set -f
      sbx $hosts sh -c "$tries" | xargs; : >../seen
      sbx $hosts --allow-http 'GET a.public.test/ok' sh -c "$tries" | xargs
      sbx $hosts --deny-host a.public.test sh -c "$tries" | xargs)sh"),
                "known known known known known\nno no sbx: no known\nno no sbx: no known");
  EXPECT_FALSE(saw("/x"));
}

TEST_F(HttpRules, AnyHostIsAnyPublicOneAndADenialBeatsAllElse) {
  EXPECT_PRINTS(with_service(R"sh(
      hosts='a.public.test b.public.test a.inner.test own.test 10.0.0.1 localhost'
      sbx --allow-host '*' get $hosts | xargs
      sbx --deny-host b.public.test get $hosts | xargs
      sbx --deny-host '*.public.test' --allow-host a.public.test --secret TOKEN@b.public.test get $hosts | xargs
      sbx --deny-host 203.0.113.1 get a.public.test)sh"),
                "none none no no no no\nnone no no no no no\nno no no no no no\nno");
}

TEST_F(HttpRules, BodiesEventsAndWebSocketsPassAsTheyCome) {
  write("c.py", std::string(kRawClient) + R"(
events = dial()
events.sendall(b"GET /events HTTP/1.1\r\n" + HOST + b"\r\n")
lines = (line for line in events.makefile() if line.startswith("data"))
print(next(lines), end="")
open("go", "w")
print(next(lines), end="")
web = dial()
web.sendall(b"GET /socket HTTP/1.1\r\n" + HOST + b"Upgrade: websocket\r\nConnection: Upgrade\r\n\r\n")
print(web.recv(4096).split()[1].decode())
web.sendall(b"frame\n")
print(web.recv(4096).decode(), end="")
both = dial()
both.sendall((b"HEAD / HTTP/1.1\r\n" + HOST + b"\r\n") * 2 + b"GET / HTTP/1.0\r\n" + HOST + b"\r\n")
print(both.makefile().read().count("200 OK")))");
  EXPECT_PRINTS(with_service(R"sh(
      head -c 20M /dev/urandom >body
      sbx --allow-http '* a.public.test/**' sh -c 'python3 c.py; ask $A/big | wc -c
          { sha256sum <body | cut -c1-64; ask -T body $A/digest; ask -T - $A/digest <body
            ask --expect100-timeout 60 -H "Expect: 100-continue" -T body $A/digest; } | uniq -c | cut -c1-7 | xargs')sh"),
                "data: first\ndata: second\n101\nframe\n3\n20971520\n4");
}

TEST_F(HttpRules, NoUploadIsCutAndNoDownloadIsMadeToLookWhole) {
  write("c.py", std::string(kRawClient) + R"(
upload = dial()
upload.sendall(b"PUT /early HTTP/1.1\r\nContent-Length: 9000000\r\n" + HOST + b"\r\n")
upload.recv(4096)
upload.sendall(bytes(9000000))
while upload.recv(4096): pass
context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
download = dial()
download.suppress_ragged_eofs = False
download.sendall(b"GET /half HTTP/1.1\r\n" + HOST + b"\r\n")
try: print(download.makefile().read())
except ssl.SSLError: print("cut short"))");
  EXPECT_PRINTS(with_service("python3 c.py; sbx --allow-http '* a.public.test/**' python3 c.py; "
                             "grep ^read ../seen"),
                "cut short\ncut short\nread 9000000\nread 9000000");
}

TEST_F(HttpRules, ARequestInDisguiseHasItsNameCheckedToo) {
  write("c.py", std::string(kRawClient) + R"(
import time
for port, start, pause in (80, b"SSH-2.0-x", 0), (8080, b"G", 1.2):
    connection = socket.create_connection(("b.public.test", port), 20)
    connection.sendall(start)
    time.sleep(pause)
    print(status(b"ET / HTTP/1.1\r\n" + HOST + b"\r\n", connection)))");
  EXPECT_PRINTS(with_service("sbx --allow-host '*' --allow-host '*:8080' --deny-host a.public.test python3 c.py"),
                "403\n403");
}

TEST_F(HttpRules, OnlyGitsOwnFormCountsAsAFetchOrAPlainPush) {
  write("c.py", std::string(kRawClient) + R"(
def post(path, kind, body):
    return status(b"POST /%b HTTP/1.1\r\n%bContent-Type: %b\r\nContent-Length: %d\r\n\r\n%b" % (path, HOST, kind, len(body), body))
print(*[post(b"api/git-upload-pack", kind, b"{}") for kind in (b"application/x-git-upload-pack-request", b"application/json")])
lines = [b"%b %b refs/heads/b\0%b" % (b"1" * 40, b"2" * 40, asked) for asked in (b"quiet", b"push-options=1", b"a\tpush-options")]
print(*[post(b"r/git-receive-pack", b"text/plain", b"%04x%b0000" % (len(line) + 4, line)) for line in lines]))");
  EXPECT_PRINTS(with_service("sbx --allow-push 'a.public.test/r b' python3 c.py"), "401 400\n401 403 403");
}

TEST_F(HttpRules, ARuleForOneLoopbackAddressIsNotPassedByTheOther) {
  const TcpListener server;
  set("PORT", std::to_string(server.port));
  // The server says nothing, so a connection that reaches it times out. A reset may come before connect returns.
  write("c.py", R"(
import os, socket
try: socket.create_connection(("::1", os.environ["PORT"]), float(os.environ.get("WAIT", 20))).recv(1)
except TimeoutError: print("reached")
except ConnectionResetError: print("no"))");
  EXPECT_PRINTS(
      "for rule in --env=WAIT=1 --deny-host=127.0.0.1 \"--allow-http=GET 127.0.0.1:$PORT/\"; do "
      "sbx --allow-host localhost:$PORT \"$rule\" python3 c.py; done",
      "reached\nno\nno");
}

TEST_F(HttpRules, RulesThatLimitLessThanTheySeemToDrawAWarning) {
  set("T", "a-made-up-token");
  for (const auto& [options, part] :
       {std::pair{"--secret T@g.test --allow-push 'typo.test/r b'", "can do at g.test"},
        {"--secret T@g.test --secret T@api.g.test --allow-push 'g.test/r b'", "at api.g.test"},
        {"--secret T@a.test:8443 --allow-http 'GET a.test/'", "a.test:8443 is allowed"},
        {"--secret 'T@*.com'", "top-level"},
        {"--secret T@a.test --deny-host a.test", "of no use"},
        {"--secret T@a.test --no-network", "of no use"}})
    EXPECT_WARNS(text_of("sbx {} echo ran", options), "ran", part);
  EXPECT_PRINTS("sbx --secret T@g.test --allow-push 'g.test/r b' echo ran 2>&1", "ran");
  EXPECT_SAYS(sh(with_service("sbx --allow-http 'GET a.public.test/a' curl -sf $A/b")).err,
              "add --allow-http 'GET a.public.test/b'");
}

TEST_F(HttpRules, ALowSoftLimitOnFilesDoesNotLimitConnections) {
  write("c.py",
        std::string(kRawClient) +
            "print({status(b'GET / HTTP/1.1\\r\\n' + HOST + b'\\r\\n', c) for c in [dial() for _ in range(40)]})");
  EXPECT_PRINTS(with_service("ulimit -Sn 64; sbx --allow-http 'GET a.public.test/' python3 c.py"), "{200}");
}

TEST_F(HttpRules, GitPushesOnlyToItsBranchesAndDeletesNone) {
  REQUIRE(programs("git"));
  ASSERT_WORKS(
      "for r in app other; do git init -q --bare ../forge/acme/$r.git; done; git init -q; head -c 3M /dev/urandom "
      ">big; git add big; git commit -qm one");
  const Outcome outcome = sh(with_service(R"sh(
      sbx --secret TOKEN@github.com --allow-push 'github.com/acme/app agent/*' --allow-http '* github.com/**' sh -c '
          acme=https://me:$TOKEN@github.com/acme; push() { git push -q "$@" && echo ok || echo no; }
          push $acme/app.git HEAD:refs/heads/agent/a; push $acme/app.git HEAD:refs/heads/main
          push $acme/app.git HEAD:refs/heads/agent/b HEAD:refs/tags/v1; push $acme/app.git :agent/a
          push $acme/other.git HEAD:refs/heads/agent/a; git clone -qb agent/a $acme/app.git copy && echo ok' | xargs
      for r in app other; do git -C ../forge/acme/$r.git for-each-ref --format='%(refname)'; done)sh"));
  EXPECT_ENDS(outcome, 0, "ok no no no no ok\nrefs/heads/agent/a");
  EXPECT_SAYS(outcome.err, "--allow-push 'github.com/acme/app main'");
}

TEST_F(HttpRules, AnAuditLetsRequestsThroughButKeepsASecretToItsHosts) {
  write("p.json", R"({"secrets": {"TOKEN": {"hosts": "a.public.test"}}, "network": {"http": "GET a.public.test/a"}})");
  EXPECT_PRINTS(with_service(R"sh(
      sbx --policy p.json --audit --log ../log sh -c 'ask $A/b; ask $B'
      sbx learn -o p.json --from-log ../log 2>&1 | grep -o -e '--allow-http.*')sh"),
                "known\nunknown\n--allow-http 'GET a.public.test/b'");
}

TEST_F(HttpRules, WhyExplainAndDescribeKnowThem) {
  set("RULES", "--policy p.json");
  write("p.json",
        R"({"network": {"http": "GET a.public.test/a/**", "push": "g.test/acme/app agent/*", "deny": "*.bin.test"},
                      "expect": {"allow": "request GET a.public.test/a/b", "deny": "push g.test/acme/app main"}})");
  EXPECT_WORKS(
      "sbx check p.json && sbx why $RULES push g.test/acme/app.git agent/x && sbx why $RULES connect b.test:443");
  for (const auto& [question, part] :
       {std::pair{"request PUT a.public.test/a/b", "--allow-http 'PUT a.public.test/a/b'"},
        {"push g.test/acme/app main", "--allow-push 'g.test/acme/app main'"},
        {"connect a.bin.test:443", "*.bin.test"}}) {
    EXPECT_SAYS(output_of(text_of("sbx why $RULES {}; [ $? = 1 ]", question)), part);
  }
  const std::string described = output_of("T=x sbx describe $RULES --secret T@s.test");
  for (const char* part : {"GET a.public.test/a/**", "agent/*", "*.bin.test", "s.test"}) EXPECT_SAYS(described, part);
  EXPECT_SAYS(sh(with_service("sbx $RULES --explain ask $A/b")).err, "--allow-http 'GET a.public.test/b'");
}

TEST_F(HttpRules, ABoxKeepsThem) {
  EXPECT_PRINTS(with_service(R"sh(
      mkdir -p ~/.config/sbx; echo 'shell = sh' >~/.config/sbx/agents.conf
      sbx box create b --agent shell --ro $TOP/bin --secret TOKEN@a.public.test --allow-http 'GET a.public.test/a' --env A=$A --env B=$B >&2
      sbx box add >&2; grep -rl $TOKEN ~ | wc -l
      sbx box launch -- -c "PATH=$PATH;"' ask $A/a; ask $A/b | cut -c1-4; ask $B')sh"),
                "0\nknown\nsbx:\nunknown");
}

TEST_F(HttpRules, PlainHttpPassesAProxyThatAllowsNoTunnelForIt) {
  for (const char* variable : {"HTTPS_PROXY", "ALL_PROXY"}) {
    EXPECT_PRINTS(
        with_service(text_of(
            "{}=user:p%40ss@10.0.0.1:3128 sbx --allow-host a.public.test:8080 get a.public.test:8080/x", variable)),
        "forwarded");
  }
  EXPECT_TRUE(saw("GET http://a.public.test:8080/x"));
  EXPECT_PRINTS(with_service("http_proxy=user:p%40ss@10.0.0.1:3128 sbx --allow-host a.public.test get a.public.test "
                             "$A; grep CONNECT.*:[84].. ../seen | tail -n1"),
                "none\nnone\nCONNECT a.public.test:80 HTTP/1.1");
  EXPECT_PRINTS(
      with_service("HTTPS_PROXY=https://p.test NO_PROXY='*' sbx --allow-host a.public.test get a.public.test"), "none");
}

}  // namespace
}  // namespace sbx::testing
