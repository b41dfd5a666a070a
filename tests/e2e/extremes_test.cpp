// Very many launches, and input at and past each limit that the manual states.
#include "support/end_to_end.hpp"
#include "support/extreme_policies.hpp"
#include "support/manual.hpp"

namespace sbx::testing {
namespace {

using Extremes = EndToEnd;

TEST_F(Extremes, TenThousandLaunchesLeaveNothingBehind) {
  REQUIRE(landlock() + namespaces() + programs("python3") + ordinary_user());
  write("storm.py", source_file("tests/support/storm.py"));
  set("TMPDIR", top_.directory("tmp"));
  EXPECT_PRINTS("python3 storm.py 10000", "10000 launches left nothing");
}

TEST_F(Extremes, MoreCoversThanDescriptorsAreRefusedByThatLimit) {
  REQUIRE(namespaces());
  ASSERT_WORKS("mkdir d; cd d; seq 600 | xargs touch");
  EXPECT_DENIED("ulimit -Sn 200; sbx --hide './d/*' probe read d/600", "EACCES");
  EXPECT_REFUSES("ulimit -n 200; sbx --hide './d/*' echo ran", "open files is 200", "ulimit");
}

TEST_F(Extremes, InputAtALimitWorksAndPastItIsRefusedInLittleMemory) {
  REQUIRE(landlock());
  for (const ExtremePolicy& policy : extreme_policies()) {
    if (policy.works_at_the_limit) {
      write("p.json", policy.text(policy.limit));
      EXPECT_PRINTS("ulimit -v 262144; sbx --policy p.json echo ran", "ran") << policy.name;
    }
    for (const size_t size : {policy.limit + 1, 4 * policy.limit}) {
      write("p.json", policy.text(size));
      EXPECT_REFUSES("ulimit -v 262144; sbx --policy p.json echo ran", policy.refusal) << policy.name;
    }
  }
  EXPECT_REFUSES("ulimit -v 262144; sbx --policy /dev/zero echo ran", "16 MiB");
}

TEST_F(Extremes, PoliciesExtendEachOtherThirtyTwoDeep) {
  write("1.json", R"({"promises": "stdio rpath"})");
  for (int depth = 2; depth <= 33; ++depth)
    write(text_of("{}.json", depth), text_of(R"({{"extends": "{}.json"}})", depth - 1));
  EXPECT_PRINTS("sbx --policy 32.json echo ran", "ran");
  EXPECT_REFUSES("sbx --policy 33.json echo ran", "32 levels");
}

TEST_F(Extremes, AHundredThousandFilesCanBeGranted) {
  REQUIRE(landlock());
  ASSERT_WORKS(
      "mkdir d; cd d; seq 100000 | xargs touch; "
      "{ echo '{\"paths\": {'; seq 99999 | sed 's|.*|\"d/&\": \"r\",|'; echo '\"note\": \"r\"}}'; } >../p.json");
  EXPECT_PRINTS("ulimit -v 262144; sbx --policy p.json probe each read d/99999 read d/100000", "ok\nEACCES");
  EXPECT_REFUSES("ulimit -v 262144; sbx env --policy p.json", "128 KiB");
}

}  // namespace
}  // namespace sbx::testing
