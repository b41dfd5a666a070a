#include "confine/layers.hpp"

#include "confine/landlock_needs.hpp"
#include "policy/words.hpp"
#include "support/unit.hpp"

namespace sbx::landlock {
namespace {

using seccomp::Fact;

Confinement promising(std::string_view words) { return {parse_promises(words), parse_promises(words)}; }

TEST(Layers, PathRulesHandleEveryFileRightOfEachAbi) {
  constexpr uint64_t kMasks[] = {0,      0x1fff, 0x3fff, 0x7fff,  0x7fff,  0xffff,
                                 0xffff, 0xffff, 0xffff, 0x1ffff, 0x1ffff, 0x1ffff};
  for (int abi = 0; abi <= kNewestAbi; ++abi) {
    const Layers layers = layers_for({.path_rules = true}, abi);
    EXPECT_EQ(layers.handled, (Access{kMasks[abi], 0, abi >= 6 ? 3U : 0U})) << abi;
    EXPECT_EQ(layers.selection.facts.has(Fact::truncation_unmediated), abi == 1 || abi == 2) << abi;
  }
}

TEST(Layers, DnsIsHeldToItsPortAsFarAsEachAbiCan) {
  for (int abi = 0; abi <= kNewestAbi; ++abi) {
    const Layers layers = layers_for(promising("stdio rpath dns"), abi);
    EXPECT_EQ(layers.handled.net, abi >= 10 ? 0xfU : abi >= 4 ? 0x3U : 0U) << abi;
    EXPECT_EQ(layers.selection.facts.has(Fact::tcp_by_landlock), abi >= 4) << abi;
    EXPECT_EQ(layers_for(promising("stdio rpath dns inet"), abi).handled.net, 0U);
  }
}

TEST(Layers, TheFilterDefersOnlyWhatLandlockJudges) {
  for (const auto* words :
       {"stdio", "stdio rpath", "stdio tmppath", "stdio tty", "stdio rpath ipc", "stdio wpath dns"}) {
    for (int abi = 0; abi <= kNewestAbi; ++abi) {
      const auto [selection, handled, withheld] = layers_for(promising(words), abi);
      const auto judged = [&, fs = handled.fs & withheld](uint64_t rights) { return (fs & rights) == rights; };
      EXPECT_TRUE(!selection.facts.has(Fact::reads_by_landlock) || judged(kReadFile | kReadDir)) << words << abi;
      EXPECT_TRUE(!selection.facts.has(Fact::writes_by_landlock) || judged(kWriteFile)) << words << abi;
      EXPECT_TRUE(!selection.facts.has(Fact::creating_opens_by_landlock) || judged(kMakeReg)) << words << abi;
    }
  }
}

TEST(Layers, UnderKillTheFilterJudgesOpensForWriting) {
  Confinement confinement = promising("stdio rpath");
  EXPECT_TRUE(layers_for(confinement, kNewestAbi).selection.facts.has(Fact::writes_by_landlock));
  confinement.penalty = Penalty::kill;
  EXPECT_FALSE(layers_for(confinement, kNewestAbi).selection.facts.has(Fact::writes_by_landlock));
}

TEST(Layers, RightsFollowTheLettersAndTheGrantor) {
  EXPECT_EQ(rights_of(kRead, Grantor::rule, 0), kReadFile | kReadDir);
  EXPECT_EQ(rights_of(Permission::write, Grantor::rule, 0), kWriteFile | kTruncate | kIoctlDev | kResolveUnix);
  EXPECT_EQ(rights_of(kAllPermissions, Grantor::rule, 0), supported_by(kNewestAbi).fs);
  EXPECT_EQ(rights_of(kReadWrite, Grantor::rule, kWriteFile) & kWriteFile, 0U);
  EXPECT_EQ(rights_of(kReadWrite, Grantor::promise, kWriteFile) & kWriteFile, kWriteFile);
  EXPECT_EQ(rights_of(kReadExecute, Grantor::loader, 0), kReadFile | kExecute);
}

const char* rule_that_needs_landlock(const Confinement& confinement, bool for_loader) {
  const char* last = nullptr;
  for_each_rule_that_needs_landlock(confinement, for_loader, [&](const char* rule) { last = rule; });
  return last;
}

TEST(Layers, RulesThatNeedLandlockAreNamed) {
  EXPECT_EQ(rule_that_needs_landlock(promising("stdio rpath"), true), nullptr);
  EXPECT_EQ(rule_that_needs_landlock(promising("stdio"), false), nullptr);
  EXPECT_NE(rule_that_needs_landlock(promising("stdio"), true), nullptr);
  EXPECT_NE(rule_that_needs_landlock(promising("stdio rpath tmppath"), false), nullptr);
  EXPECT_NE(rule_that_needs_landlock({.path_rules = true}, false), nullptr);
}

}  // namespace
}  // namespace sbx::landlock
