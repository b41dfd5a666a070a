// check, describe and test agree with a launch.
#include "support/end_to_end.hpp"
#include "support/listener.hpp"

namespace sbx::testing {
namespace {

class Forecasts : public EndToEnd {
 protected:
  void SetUp() override { REQUIRE(namespaces() + landlock()); }

  // `host` is the start of a command line, which makes this host a lesser one.
  void expect_all_refuse(const std::string& policy, std::string_view cause, std::string_view host = "") {
    write("p.json", policy);
    EXPECT_REFUSES(text_of("{} sbx --policy p.json true", host), cause);
    const Outcome checked = sh(text_of("{} sbx check p.json", host));
    EXPECT_TRUE(ends(checked, 0, "p.json: ok, but this host would refuse it"));
    EXPECT_NE(checked.err.find(cause), std::string::npos) << checked;
    const std::string described = output_of(text_of("{} sbx describe p.json", host));
    const size_t refusal = described.find("A launch here is refused");
    EXPECT_LT(described.find(cause, refusal), described.find("\n\n", refusal)) << described;
  }
};

TEST_F(Forecasts, WhatALaunchAcceptsTheyAcceptAndTheyLeaveNothing) {
  write("p.json", R"({"extends": "claude", "overlays": {".": "keep"}, "network": {"allow": "a.test"}})");
  EXPECT_PRINTS("sbx check p.json 2>&1", "p.json: ok");
  EXPECT_PRINTS("sbx describe p.json --rw new/deep | grep -e refused -e ^Process", "Process (supervised)");
  EXPECT_WORKS("sbx test");
  EXPECT_PRINTS("ls -A ~ . | xargs", ".: note p.json " + top_.at("home") + ':');
  EXPECT_WORKS("sbx --policy p.json --rw new/deep true");
}

TEST_F(Forecasts, AMissingPathToHide) { expect_all_refuse(R"({"hide": "./nope"})", "nope"); }

TEST_F(Forecasts, AMissingLayer) {
  expect_all_refuse(R"({"private_tmp": true})", "private_tmp", "lacking namespaces");
  expect_all_refuse(R"({"private_tmp": true})", "namespaces are not available", "lacking mounts");
  expect_all_refuse(R"({"system": true})", "Landlock", "lacking landlock");
  expect_all_refuse(R"({"promises": "stdio"})", "loader", "lacking landlock");
  expect_all_refuse(R"({"system": true})", "seccomp is not available", "lacking seccomp");
}

TEST_F(Forecasts, WhatOnlyTryingShows) {
  const TcpListener taken;
  expect_all_refuse(text_of(R"({{"network": {{"mode": "none", "publish": {}}}}})", taken.port), "already in use");
  expect_all_refuse(R"({"network": {"allow": []}})", "HTTPS_PROXY", "HTTPS_PROXY=socks5://a.test");
  expect_all_refuse(R"({"overlays": {".": "keep"}})", "XDG_STATE_HOME", "env -u HOME");
}

TEST_F(Forecasts, WhatOnlyAnOrdinaryUserIsDenied) {
  REQUIRE(ordinary_user());
  ASSERT_WORKS("mkdir -m 0 closed; mkdir -m 500 fixed");
  expect_all_refuse(R"({"cwd": "closed"})", "Permission denied");
  expect_all_refuse(R"({"uid": 1})", "only root");
  EXPECT_REFUSES("sbx --rw fixed/a/b true", "cannot create the directory");
  EXPECT_WORKS("sbx describe --rw fixed/a/b | grep -A1 refused | grep -q 'cannot create the directory'");
}

TEST_F(Forecasts, AStoreThatCannotHoldAnOverlay) {
  REQUIRE(programs("unshare"));
  // As in a container, the store lies on an overlay itself.
  write("../on-overlay",
        "#!/bin/sh\ncd $TOP; mkdir -p lower upper scratch state\n"
        "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=scratch,userxattr none state || exit\n"
        "cd work; XDG_STATE_HOME=$TOP/state exec \"$@\"\n",
        0755);
  const std::string host = "unshare -Urm ../on-overlay";
  expect_all_refuse(R"({"overlays": {".": "keep"}})", "cannot mount an overlay", host);
  EXPECT_PRINTS(host + " sbx --scratch . cat note", "a note");
  const Outcome tested = sh(host + " sbx test >report");
  EXPECT_EQ(tested.status, 1) << tested;
  EXPECT_PRINTS("grep failed report | grep XDG_STATE_HOME | cut -c1-7", "overlay");
}

TEST_F(Forecasts, TheyWarnAsALaunchDoes) {
  write("p.json", R"({"best_effort": true, "private_dev": true, "hide": "note"})");
  const std::string warnings = output_of("lacking namespaces sbx --policy p.json true 2>&1");
  EXPECT_NE(warnings.find("/note"), std::string::npos) << warnings;
  EXPECT_PRINTS("lacking namespaces sbx check p.json 2>&1 >/dev/null | sed 's/warning: p.json:/warning:/'", warnings);
}

}  // namespace
}  // namespace sbx::testing
