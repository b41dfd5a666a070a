#include "confine/environment.hpp"

#include "support/unit.hpp"
#include "util/environment.hpp"

namespace sbx::testing {
namespace {

std::vector<std::string> scrubbed(std::vector<std::string> entries, Preloads made_by = Preloads::users) {
  std::vector<char*> pointers;
  pointers.reserve(entries.size() + 1);
  for (std::string& entry : entries) pointers.push_back(entry.data());
  pointers.push_back(nullptr);
  scrub_environment(pointers.data(), made_by);
  return Environment(pointers.data()).entries();
}

TEST(Scrubbing, BothVariablesGo) {
  EXPECT_THAT(scrubbed({"A=1", "LD_PRELOAD=/l/libsbinject.so", "SBX_POLICY=1:end", "SBX_POLICY_X=2"}),
              ElementsAre("A=1", "SBX_POLICY_X=2"));
}

TEST(Scrubbing, TheUsersPreloadsStay) {
  EXPECT_THAT(scrubbed({"LD_PRELOAD=a.so /l/libsbinject.so:b.so"}), ElementsAre("LD_PRELOAD=a.so b.so"));
  EXPECT_THAT(scrubbed({"LD_PRELOAD=a.so:libsbinject.so"}), ElementsAre("LD_PRELOAD=a.so"));
  EXPECT_THAT(scrubbed({"LD_PRELOAD=a.so b.so:/proc/self/fd//3"}, Preloads::launchers),
              ElementsAre("LD_PRELOAD=a.so b.so"));
  EXPECT_THAT(scrubbed({"LD_PRELOAD=:/proc/self/fd//3"}, Preloads::launchers), ElementsAre("LD_PRELOAD="));
}

TEST(Scrubbing, ASanitizerThatTheLauncherAddedGoes) {
  EXPECT_THAT(scrubbed({"LD_PRELOAD=libasan.so.8:/proc/self/fd//3"}, Preloads::launchers_and_first), IsEmpty());
}

}  // namespace
}  // namespace sbx::testing
