#include "host/host.hpp"

#include <gmock/gmock.h>

namespace sbx::testing {
namespace {

TEST(AppArmor, TheRemedyNamesTheRunningProgramAndNoPattern) {
  EXPECT_THAT(apparmor_remedy("/opt/sbx/bin/sbx-launch"),
              ::testing::HasSubstr("profile /opt/sbx/bin/sbx-launch flags"));
  EXPECT_THAT(apparmor_remedy("/a b/*"), ::testing::HasSubstr("profile /a\\040b/\\052 flags"));
}

}  // namespace
}  // namespace sbx::testing
