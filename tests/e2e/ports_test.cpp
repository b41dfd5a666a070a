// Port rules, and published ports.
#include "support/end_to_end.hpp"
#include "support/listener.hpp"

namespace sbx::testing {
namespace {

class Ports : public EndToEnd {
 protected:
  Ports() {
    set("A", std::to_string(a_.port));
    set("B", std::to_string(b_.port));
    set("FREE", std::to_string(TcpListener().port));
  }

  TcpListener a_;
  TcpListener b_;
};

TEST_F(Ports, EachListHoldsItsOwnDirection) {
  REQUIRE(landlock(4));
  EXPECT_DIFFER("--connect-port $A", "--connect-port $B", "tcp $A", "EACCES");
  EXPECT_DIFFER("--bind-port $FREE", "--bind-port $B", "bind $FREE", "EACCES");
  EXPECT_PRINTS("sbx --bind-port $B probe tcp $A; sbx --connect-port $B probe bind $FREE", "ok\nok");
  EXPECT_DIFFER("-p 'stdio inet' --connect-port $A", "-p 'stdio dns' --connect-port $A", "tcp $A", "EACCES");
  EXPECT_DENIED("v=$(sbx env --connect-port $A); eval \"$v\"; probe tcp $A; probe tcp $B", "ok\nEACCES");
}

TEST_F(Ports, TheWaysAroundLandlockAreClosed) {
  REQUIRE(landlock(4));
  EXPECT_DENIED("sbx --connect-port $B probe mptcp $A; sbx --connect-port $B probe fast-open $A",
                "EPROTONOSUPPORT\nEOPNOTSUPP");
  write("p.json", R"({"network": {"bind_ports": []}})");
  EXPECT_DIFFER("--connect-port $A", "--policy p.json", "listen", "EACCES");
}

TEST_F(Ports, AKernelWithoutThemIsRefused) {
  EXPECT_REFUSES("lacking landlock sbx --connect-port $A echo ran", "port rules");
  if (!landlock(4).empty()) {
    EXPECT_REFUSES("sbx --connect-port $A echo ran", "port rules");
  }
}

TEST_F(Ports, LocalhostReachesOnlyTheListedPortOfTheHost) {
  REQUIRE(namespaces());
  EXPECT_DIFFER("--allow-host localhost:$A", "--allow-host localhost:$B", "tcp $A", "ECONNREFUSED");
  EXPECT_PRINTS("sbx --allow-host localhost:$A cat /etc/resolv.conf", "nameserver 127.0.0.1");
}

TEST_F(Ports, APublishedOneReachesTheSandbox) {
  REQUIRE(namespaces() + programs("python3 curl"));
  const auto server = start("exec sbx --no-network --publish $FREE python3 -m http.server -b 127.0.0.1 $FREE");
  EXPECT_TRUE(eventually([&] { return sh("curl -fs 127.0.0.1:$FREE/note").out == "a note"; }));
  EXPECT_REFUSES("sbx --no-network --publish $A echo ran", "publish", "in use");
  EXPECT_REFUSES("sbx --allow-host localhost:$B --publish $B echo ran", "both");
}

TEST_F(Ports, WithoutNamespacesAnAllowlistIsRefusedOrAllowsNothing) {
  EXPECT_REFUSES("lacking namespaces sbx --allow-host localhost:$A echo ran", "namespaces");
  EXPECT_DENIED("lacking namespaces sbx --best-effort --allow-host localhost:$A probe tcp $B", "EACCES");
}

}  // namespace
}  // namespace sbx::testing
