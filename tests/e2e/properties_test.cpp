// What the kernel makes of random policies.
#include "support/random_policies.hpp"

namespace sbx::testing {
namespace {

using Properties = RandomPolicies;

TEST_F(Properties, TheKernelAllowsJustWhatTheManualSays) {
  std::map<bool, int> verdicts;
  for (int number = 0; number < 2 * kCases; ++number) {
    make_case(number);
    const std::vector<bool> allowed = observe();
    for (size_t i = 0; i < allowed.size(); ++i) {
      ASSERT_EQ(allowed[i], model_.allows(accesses_[i])) << story_of(i);
      ++verdicts[allowed[i]];
    }
  }
  EXPECT_GT(std::min(verdicts[true], verdicts[false]), kCases);
}

TEST_F(Properties, HidingMoreOrPromisingLessNeverAllowsMore) {
  int narrowed = 0;
  for (int number = 0; number < kCases; ++number) {
    make_case(number);
    std::vector<bool> before = observe();
    for (const bool hides : {true, false}) {
      hides ? add_a_hide() : remove_a_promise();
      const std::vector<bool> after = observe();
      for (size_t i = 0; i < after.size(); ++i) ASSERT_LE(after[i], before[i]) << story_of(i);
      narrowed += after != std::exchange(before, after) ? 1 : 0;
    }
  }
  EXPECT_GT(narrowed, 0);
}

}  // namespace
}  // namespace sbx::testing
