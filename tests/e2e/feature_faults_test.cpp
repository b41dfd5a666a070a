// Each system call that sbx makes for a join, a grant, a snapshot or a request fails in turn. The feature may then
// fail, but nothing is weaker, lost or stuck. The last run of each sweep has no fault, and shows that the feature
// works.
#include "support/online_service.hpp"
#include "support/running.hpp"

namespace sbx::testing {
namespace {

class FeatureFaults : public WithRunningSandbox {
 protected:
  void SetUp() override {
    REQUIRE(landlock() + namespaces() + ordinary_user());
    if (sh("failing 0 9999 1 probe idle").out != "ok") GTEST_SKIP() << "needs ptrace";
    write("../home/lib/key", kSecret);
    write("../home/lib/open", "");
  }

  // `during` meets the faults, and `after` does not.
  std::string beside_a_sandbox(std::string_view during, std::string_view after) {
    set("STEPS", text_of(R"(rm -f up; exec 4>&1
        {{ until [ -e up ]; do sleep 0.005; done; touch ../armed; {} >&4; rm ../armed; {} >&4; }} |
            $FAIL sbx --name $NAME -p 'stdio rpath wpath cpath exec prot_exec' --system-ro --ro $PREFIX --rw . \
                --empty-home --hide ~/lib/key --pid-ns sh -c ': >up; read end')",
                         during, after));
    return R"(sweep.sh "$STEPS")";
  }
};

TEST_F(FeatureFaults, AProgramThatJoinsIsConfinedOrNeverStarts) {
  EXPECT_PRINTS("probe each read $KEY socket 2 descriptor 7 7<note", "ok\nok\nok");
  EXPECT_PRINTS(beside_a_sandbox("sbx exec -s $NAME probe each read $KEY socket 2 descriptor 7 7<note", ":"),
                "EACCES\nEBADF\nEPERM");
}

TEST_F(FeatureFaults, ADirectoryIsAddedWithItsCoversOrNotAtAll) {
  EXPECT_PRINTS(beside_a_sandbox("sbx allow -s $NAME --ro ~/lib | sed d",
                                 "sbx exec -s $NAME probe each read ~/lib/open read ~/lib/key write ~/lib/open | "
                                 "sed s/^E.*/no/ | xargs -r") +
                    " | grep -vx 'no no no'",
                "ok no no");
}

TEST_F(FeatureFaults, AProgramStartsOnlyIfItsSnapshotIsWhole) {
  set("STEPS", R"(echo $$ >note; touch ../armed
      $FAIL sbx --snapshot sh -c 'rm ../armed; echo spoilt >note; echo ran'
      rm -f ../armed; [ $(cat note) = $$ ] || sbx undo; [ $(cat note) = $$ ] || echo lost)");
  EXPECT_PRINTS(R"(sweep.sh "$STEPS")", "ran");
}

using RequestFaults = OnlineService;

TEST_F(RequestFaults, NoRequestPassesUnjudged) {
  REQUIRE(ordinary_user());
  set("STEPS", R"($FAIL sbx --secret TOKEN@a.public.test --allow-http 'GET a.public.test/a' \
      sh -c 'ask $A/a; echo read write recvfrom recvmsg sendmsg socketpair epoll_ctl >../armed; ask -m 1 $A/a $A/b; rm ../armed')");
  EXPECT_PRINTS(with_service(R"(sweep.sh "$STEPS" | grep -v -e ^no -e ^sbx:)"), "known");
  EXPECT_FALSE(saw("/b") || saw("LEAK"));
}

}  // namespace
}  // namespace sbx::testing
