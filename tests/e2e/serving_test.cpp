// `serving`, on every kernel and architecture. The acceptor shows: its key, a new socket, its page.
#include "support/serving.hpp"

#include <csignal>

#include "support/manual.hpp"

namespace sbx::testing {
namespace {

struct ServingWay {
  const char* name;
  const char* start;
};

void PrintTo(const ServingWay& way, std::ostream* out) { *out << way.name; }  // NOLINT(readability-identifier-naming)

constexpr ServingWay kServingWays[] = {
    {"Launcher", "sbx --policy p.json"}, {"Library", "through spawn p.json"}, {"Variables", "sh with-variables"}};

class Narrowing : public WithAcceptor, public ::testing::WithParamInterface<ServingWay> {
 protected:
  void SetUp() override {
    WithAcceptor::SetUp();
    write("with-variables", R"sh(v=$(sbx env --policy p.json -- "$@") && eval "$v" && exec "$@")sh");
    set("START", GetParam().start);
  }
};

INSTANTIATE_TEST_SUITE_P(By, Narrowing, ::testing::ValuesIn(kServingWays),
                         [](const auto& way) { return way.param.name; });

TEST_P(Narrowing, ComesAtTheFirstAcceptAlsoBehindAWrapper) {
  EXPECT_PRINTS("$START acceptor show wipe accept show accept4 show", "111\n001\n001");
  EXPECT_PRINTS("$START sh -c 'acceptor accept4 show; acceptor show; cat key'", "001\n111");
}

TEST_P(Narrowing, ChildrenInheritItAndAMasterKeepsItsRights) {
  EXPECT_PRINTS("$START acceptor fork accept show end show accept fork show end", "001\n111\n001");
}

TEST_P(Narrowing, NoAcceptGetsAroundTheInjector) {
  EXPECT_PRINTS("acceptor raw show; $START acceptor raw; $START env -u LD_PRELOAD acceptor accept",
                "111\nerrno 1\nerrno 1");
  EXPECT_REFUSES("$START probe-static read note", "static");
}

TEST_P(Narrowing, ThreadsThatAcceptAtOnceAllLoseTheCalls) {
  EXPECT_PRINTS("acceptor race", "8");
  serve_with(kCalls);
  EXPECT_PRINTS("$START acceptor race; $START acceptor thread accept ask", "0\n101");
}

using WhileServing = WithAcceptor;

TEST_F(WhileServing, PathsAmongThreadsAreNarrowedOrTheServerIsStopped) {
  if (landlock(8).empty()) {
    EXPECT_PRINTS("sbx --policy p.json acceptor thread accept ask", "001");
    return;
  }
  EXPECT_REFUSES("sbx --policy p.json acceptor thread accept ask", "threads", "ABI 8");
  EXPECT_WARNS("sbx --best-effort --policy p.json acceptor thread accept ask", "101", "threads", "ABI 8");
}

TEST_F(WhileServing, AThreadThatCannotBeReachedStopsTheServer) {
  serve_with(kCalls);
  EXPECT_REFUSES("sbx --policy p.json acceptor filtered accept show", "filter of its own");
}

TEST_F(WhileServing, AThreadCanBeCancelledInAccept) {
  serve_with(kCalls);
  EXPECT_PRINTS("sbx --policy p.json acceptor cancel show", "cleaned up\n101");
}

TEST_F(WhileServing, WhatIsExecutedLaterIsNarrowedAndTakesNoFurtherLayer) {
  EXPECT_PRINTS("sbx --policy p.json acceptor $(yes accept exec | head -n 15) show", "001");
}

TEST_F(WhileServing, WhatItLeavesOutIsNotNarrowed) {
  serve_with(R"("paths": {"www": "r"})");
  EXPECT_PRINTS("sbx --policy p.json acceptor accept show", "011");
  serve_with(R"("promises": "stdio inet")");
  EXPECT_PRINTS("sbx --policy p.json acceptor accept show", "010");
  serve_with(R"("deny_promises": "exec")");
  EXPECT_ENDS("sbx --policy p.json acceptor accept show exec show", 2, "111");
  serve_with(R"("system": false)");
  EXPECT_PRINTS("ln -sf /etc/passwd key; sbx --policy p.json acceptor show accept show", "111\n011");
}

TEST_F(WhileServing, APathMayBeMadeAtTheStartButNotSwappedForALink) {
  serve_with(R"("paths": {"www/page": "r?"})");
  EXPECT_PRINTS("rm www/page; sbx --policy p.json acceptor make:www/page accept show", "011");
  serve_with(R"("paths": {"www": "r"})");
  const Outcome outcome = sh("sbx --policy p.json acceptor link:. accept show");
  EXPECT_EQ(outcome.out, "010");
  EXPECT_SAYS(outcome.err, "www: it has become a link");
  // Without wpath there is no openat2.
  ASSERT_WORKS("rm www; mv old www");
  EXPECT_EQ(sh("sbx --policy p.json --deny wpath acceptor link:. accept show").out, "010");
}

TEST_F(WhileServing, ThePenaltyIsThePolicys) {
  serve_with(kCalls, R"("penalty": "kill",)");
  EXPECT_ENDS("ulimit -c 0; exec sbx --policy p.json acceptor show accept show", -SIGSYS, "111");
}

TEST_F(WhileServing, InAPrivateRootOrFromALoneLauncher) {
  REQUIRE(namespaces());
  EXPECT_PRINTS("sbx --policy p.json --private-root --pid-ns sh -c 'acceptor show accept show; true'", "111\n001");
  write("uninstall.json", R"({"hide": ")" SBX_PREFIX R"(/lib?"})");
  EXPECT_WARNS(
      "cp $PREFIX/bin/sbx-launch lone; sbx --policy uninstall.json ./lone --policy p.json acceptor show accept show "
      "exec accept",
      "111\n001\nerrno 1", "not installed");
}

TEST_F(WhileServing, Musl) {
  REQUIRE(programs("musl-gcc"));
  write("acceptor.c", source_file("tests/probes/acceptor.c"));
  ASSERT_WORKS("musl-gcc acceptor.c -o musl");
  serve_with(kCalls);
  EXPECT_PRINTS("sbx --policy p.json ./musl show cancel show; sbx --policy p.json ./musl race raw",
                "111\ncleaned up\n101\n0\nerrno 1");
  serve_with(kBoth);
  EXPECT_PRINTS("eval \"$(sbx env --policy p.json)\"; exec ./musl show accept4 show", "111\n001");
}

}  // namespace
}  // namespace sbx::testing
