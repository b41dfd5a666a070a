// The host allowlist, against the servers of mock_internet.py in a network namespace of the test's own.
#include "support/logs.hpp"
#include "support/online.hpp"

namespace sbx::testing {
namespace {

using Allowlist = Online;

TEST_F(Allowlist, OnlyListedNamesAndPortsAreReached) {
  EXPECT_PRINTS(
      online("urls='a.public.test A.Public.Test. a.public.test:8080 b.public.test 203.0.113.1 localhost'\n"
             "sbx --allow-host A.public.test. get $urls | xargs; grep -c b.public ../seen; get $urls | xargs"),
      "page page no no no no\n0\npage page page page page page");
}

TEST_F(Allowlist, AnAuditReachesAnyHostAndTheLogNamesIt) {
  write("p.json", R"({"network": {"allow": ["a.public.test", "*.inner.test"]}})");
  EXPECT_PRINTS(
      online("urls='a.public.test b.public.test:8080 203.0.113.1 localhost:8080 localhost:8080 a.inner.test'\n"
             "sbx --policy p.json --audit --log ../log get $urls | xargs\n"
             "sbx learn -o p.json --from-log ../log; sbx --policy p.json get $urls c.public.test | xargs"),
      "page page page page page page\npage page page page page no no");
  const LogLines log(read("../log"));
  EXPECT_EQ(log.count("denied", "localhost:8080") + log.count("denied", "127.0.0.1:8080"), 2U);
  EXPECT_EQ(log.count("connected", "b.public.test:8080"), 1U);
}

TEST_F(Allowlist, TheLogAloneHasConnectionsAndRefusedNames) {
  EXPECT_PRINTS(online("sbx --allow-host a.public.test --log ../log get a.public.test a.public.test b.test | xargs"),
                "page page no");
  const LogLines log(read("../log"));
  EXPECT_EQ(log.count("connected", "a.public.test:80"), 2U);
  EXPECT_EQ(log.count("denied", "b.test"), 1U);
}

TEST_F(Allowlist, AWildcardMatchesAnyDepthButNotItsSuffix) {
  EXPECT_PRINTS(
      online("sbx --allow-host '*.public.test:8080' get a.public.test:8080 a.b.public.test:8080 public.test:8080 "
             "apublic.test:8080 a.public.test | xargs"),
      "page page no no no");
}

TEST_F(Allowlist, AWildcardNeverReachesAPrivateAddress) {
  const Outcome outcome =
      sh(online("sbx --allow-host '*.test' --allow-host b.inner.test get a.inner.test own.test b.inner.test | xargs"));
  EXPECT_ENDS(outcome, 0, "no no page");
  EXPECT_NE(outcome.err.find("a.inner.test leads to 10.0.0.1"), std::string::npos) << outcome;
}

TEST_F(Allowlist, AddressesAreTriedInTurnAndOnlyPublicOnes) {
  if (sh("unshare -Urn ip address add 2001:db8::1 dev lo").status != 0) GTEST_SKIP() << "needs IPv6";
  EXPECT_PRINTS(online("sbx --allow-host '*.test' get a.six.test a.mixed.test | xargs"), "page page");
  EXPECT_FALSE(saw("http at 10.0.0.1"));
  EXPECT_PRINTS(online("sbx --allow-host '[2001:db8::1]:8080' get '[2001:db8::1]:8080' '[2001:db8::1]' | xargs"),
                "page no");
}

TEST_F(Allowlist, AddressesAndLocalhostCanBeListed) {
  EXPECT_PRINTS(online("sbx --allow-host 10.0.0.1 --allow-host localhost:8080 sh -c "
                       "'get 10.0.0.1 10.0.0.1:8080 localhost:8080 127.0.0.1:8080 localhost; probe bind 8081' | xargs"),
                "page no page page no ok");
}

TEST_F(Allowlist, AnEmptyListAllowsNothing) {
  write("p.json", R"({"network": {"allow": []}})");
  EXPECT_PRINTS(online("sbx --policy p.json get a.public.test 203.0.113.1 | xargs"), "no no");
  EXPECT_EQ(read("../seen"), "");
}

TEST_F(Allowlist, CurlKeepsItsTls) {
  REQUIRE(programs("openssl"));
  ASSERT_WORKS(
      "openssl req -x509 -newkey ed25519 -nodes -subj /CN=a.public.test -out ca.pem -keyout k && cat ca.pem k "
      ">../tls.pem");
  EXPECT_PRINTS(
      online("sbx --profile netclient --allow-host a.public.test curl -sS --cacert ca.pem https://a.public.test/"),
      "page");
}

TEST_F(Allowlist, RuntimesNeedNoSettings) {
  REQUIRE(programs("node java busybox"));
  write("J.java",
        "class J { public static void main(String[] a) throws Exception { "
        "System.out.write(new java.net.URL(a[0]).openStream().readAllBytes()); } }");
  EXPECT_PRINTS(online(R"sh(
      set -e
      url=http://a.public.test/ sbx='sbx --profile untrusted --allow-host a.public.test'
      $sbx node -e "fetch('$url').then(r => r.text()).then(t => process.stdout.write(t))"
      $sbx java J.java $url
      $sbx python3 -c "import urllib.request as u; print(u.urlopen('$url').read().decode(), end='')"
      $sbx busybox wget -qO- $url
      $sbx getent ahostsv4 a.public.test | grep -c STREAM)sh"),
                "page\npage\npage\npage\n1");
}

TEST_F(Allowlist, GitClonesOverHttpAndSsh) {
  REQUIRE(programs("git ssh sshd"));
  // The account's own shell would refuse to run anything.
  write("../passwd", text_of("tester:*:65534:65534::{}:/bin/sh\n", top_.at("home")));
  write("../sshd_config",
        text_of("HostKey {0}/key\nAuthorizedKeysFile {0}/key.pub\nStrictModes no\nUsePAM no\n", top_.at("work")));
  ASSERT_WORKS(
      "git init -q www/r; cd www/r; git commit -qm one --allow-empty; git "
      "update-server-info");
  const std::string run = online(R"sh(
      ssh-keygen -qN '' -t ed25519 -f key
export GIT_SSH_COMMAND="ssh -F none -i $PWD/key -o StrictHostKeyChecking=no"
      sbx --allow-host a.public.test --allow-host a.public.test:22 sh -c \
          'git clone -q http://a.public.test/r/.git a; git clone -q a.public.test:$PWD/www/r b'
      for copy in a b; do git -C $copy log --format=%s; done)sh");
  EXPECT_PRINTS("unshare -Urm sh -c 'mount --bind ../passwd /etc/passwd && " + run + "'", "one\none");
}

constexpr std::string_view kClient = R"(
import hashlib, os, socket, sys
def dial(port, host="a.public.test"): return socket.create_connection((host, port), 30)
def echoes(data=b"x"):
    with dial(7) as c:
        c.sendall(data)
        c.shutdown(socket.SHUT_WR)
        return c.makefile().read(64) == hashlib.sha256(data).hexdigest()
)";

TEST_F(Allowlist, HalfClosePassesBothWaysAndNothingIsLostAtTheEnd) {
  write("c.py", std::string(kClient) +
                    "print(echoes(os.urandom(20_000_000)), flush=True)\n"
                    "c = dial(9)\nprint(c.recv(1), flush=True)\nc.sendall(bytes(3_000_000))\nos._exit(0)");
  EXPECT_PRINTS(online("sbx --pid-ns --allow-host a.public.test:7 --allow-host a.public.test:9 python3 c.py || exit\n"
                       "until grep sink ../seen; do sleep 0.02; done"),
                "True\nb''\nsink 3000000");
}

TEST_F(Allowlist, UrgentDataDoesNotCutAStreamShort) {
  write("c.py", std::string(kClient) + "c = dial(9)\nc.send(b'abc')\nc.send(b'!', socket.MSG_OOB)\nc.send(b'de')");
  EXPECT_PRINTS(
      online("sbx --allow-host a.public.test:9 python3 c.py || exit\nuntil grep sink ../seen; do sleep 0.02; done"),
      "sink 5");
}

TEST_F(Allowlist, SearchDomainsCompleteOnlyASingleLabel) {
  EXPECT_PRINTS(online("LOCALDOMAIN=inner.test sbx --allow-host gone.test --allow-host db get gone.test db | xargs"),
                "no page");
}

TEST_F(Allowlist, ASlowLookUpOrPeerStallsNoOther) {
  write("c.py", std::string(kClient) + R"(
slow = [dial(7, f"{n}.slow.test") for n in range(20)]
deaf = dial(80)
deaf.sendall(b"GET /big HTTP/1.0\r\n\r\n")
deaf.recv(1)
done = all(echoes() for _ in range(20))
slow[0].setblocking(False)
try: slow[0].recv(1)
except BlockingIOError: print(done))");
  EXPECT_PRINTS(online("truncate -s 200M www/big; RES_OPTIONS=timeout:30 sbx --allow-host '*.test:7' --allow-host "
                       "a.public.test python3 c.py"),
                "True");
}

TEST_F(Allowlist, PastItsLimitsItRefusesNewWorkAndCarriesOn) {
  write("c.py", std::string(kClient) + R"(
def attempt(action, *arguments):
    try: return action(*arguments)
    except OSError: return None
first = dial(7)
held = [attempt(dial, 7) for _ in range(70)]
names = [attempt(socket.gethostbyname, f"{n}.public.test") for n in range(120)]
print(attempt(echoes), bool(names[0]), names[-1])
first.shutdown(socket.SHUT_WR)
print(len(first.makefile().read(64)))
del held
while not attempt(echoes): pass)");
  const Outcome outcome = sh(online("ulimit -n 228; sbx --allow-host '*.public.test:7' python3 c.py"));
  EXPECT_ENDS(outcome, 0, "None True None\n64");
  EXPECT_NE(outcome.err.find("limit of 50 connections"), std::string::npos) << outcome;
}

TEST_F(Allowlist, TheStubSurvivesGarbageAndSpeaksTcp) {
  write("c.py", std::string(kClient) + R"(
import random
random.seed(1)
query = b"id\1\0\0\1\0\0\0\0\0\0\1a\6public\4test\0\0\1\0\1"
udp = socket.socket(type=socket.SOCK_DGRAM)
for _ in range(2000):
    udp.sendto(bytes(b if random.random() > 0.1 else random.randrange(256) for b in query[:random.randrange(40)]), ("127.0.0.1", 53))
tcp = dial(53, "127.0.0.1")
tcp.sendall(bytes([0, len(query)]) + query)
print(socket.inet_ntoa(tcp.recv(512)[-4:]) == socket.gethostbyname("a.public.test"), echoes()))");
  EXPECT_PRINTS(online("sbx --allow-host a.public.test:7 python3 c.py"), "True True");
}

TEST_F(Allowlist, TheHostsProxyIsUsedAndItsPasswordStaysOutside) {
  EXPECT_PRINTS(online(R"sh(
      export HTTPS_PROXY=http://user:p%40ss@proxy.inner.test:3128/ NO_PROXY=other.test,.public.test
      sbx --allow-host '*.test' --allow-host localhost sh -c \
          'get only.proxied.test a.public.test localhost; cat /proc/*/environ 2>&- | grep -ac p%40s[s]' | xargs
      grep -v ^http ../seen | sort -u | xargs)sh"),
                "page page page 0\nCONNECT only.proxied.test:80 HTTP/1.1 dns a.public.test dns proxy.inner.test");
  const Outcome refused = sh(online("https_proxy=10.0.0.1:3128 sbx --allow-host a.public.test get a.public.test"));
  EXPECT_ENDS(refused, 0, "no");
  EXPECT_NE(refused.err.find("answered 407"), std::string::npos) << refused;
  EXPECT_REFUSES(text_of("HTTPS_PROXY=socks5://u:{}@a.test sbx --allow-host a.test echo ran", kSecret), "HTTPS_PROXY");
}

TEST_F(Allowlist, TheRelayIsConfinedAndEndsWithTheLauncher) {
  EXPECT_PRINTS(online(R"sh(
      mkfifo up
      sbx --allow-host a.public.test sh -c 'get a.public.test >up; sleep 100' &
      cat up
      relay=$(grep -l "^PPid:.$!\$" /proc/[0-9]*/status 2>&- | xargs grep -l sbx-relay)
      grep -c -e '^Seccomp:.2' -e '^NoNewPrivs:.1' -e '^CapEff:.0*$' $relay
      kill -9 $!
      while grep -qs '^State:.[RS]' $relay; do sleep 0.02; done)sh"),
                "page\n3");
}

TEST_F(Allowlist, WithoutLandlockTheRelayHasAPrivateRoot) {
  // The test's own namespace gives it the right to look at the relay's mounts.
  const Outcome outcome = sh(online(R"sh(
      mkfifo up
      lacking landlock sbx --allow-host a.public.test sh -c 'get a.public.test >up; sleep 100' &
      cat up
      relay=$(grep -l "^PPid:.$!\$" /proc/[0-9]*/status 2>&- | xargs grep -l sbx-relay)
      cut -d' ' -f5 ${relay%status}mountinfo | grep -x -e / -e /etc -e /proc -e /dev | xargs
      kill -9 $!)sh"));
  EXPECT_TRUE(ends(outcome, 0, "page\n/ /etc"));
  EXPECT_EQ(outcome.err.find("relay"), std::string::npos) << outcome;
}

TEST_F(Allowlist, ARelayThatCannotStartFailsTheConnectionAndNotTheProgram) {
  REQUIRE(ordinary_user() + programs("prlimit"));
  const Outcome outcome = sh(online(R"sh(
      mkfifo up go
      sbx --allow-host a.public.test --allow-host localhost sh -c \
          'for turn in 1 2; do echo >up; read line <go; get a.public.test localhost; done' &
      usual=$(prlimit --pid $! --nproc --noheadings --output SOFT)
      for limit in 1 $usual; do read line <up; prlimit --pid $! --nproc=$limit:; echo >go; done
      wait $!)sh"));
  EXPECT_TRUE(ends(outcome, 0, "no\nno\npage\npage"));
  EXPECT_NE(outcome.err.find("warning: cannot start the relay"), std::string::npos) << outcome;
}

}  // namespace
}  // namespace sbx::testing
