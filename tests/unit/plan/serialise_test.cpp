#include "plan/serialise.hpp"

#include "policy/keys.hpp"
#include "support/planning.hpp"

namespace sbx::testing {
namespace {

class Serialising : public Planning {
 protected:
  Plan rich_plan() {
    host_.capabilities = ~uint64_t{0};
    machine_.inherited = {7};
    return plan(R"({"promises": "stdio rpath inet", "syscalls": {"deny": "mkdirat"}, "penalty": "kill", "uid": "daemon",
                    "paths": {".": "r"}, "network": {"connect_ports": 80}, "limits": {"open_files": 9}, "cwd": "/etc",
                    "keep_fds": 7, "env": {"set": {"A": "b\nc"}}})",
                {{"tool", "", "two words"}});
  }
};

TEST_F(Serialising, AProcessPlanComesBackWhole) {
  const Plan made = rich_plan();
  const std::string bytes = serialise(made.process());
  const ProcessPlan copy = deserialise_process_plan(bytes);
  EXPECT_EQ(serialise(copy), bytes);
  EXPECT_TRUE(copy.confinement == made.process().confinement);
  EXPECT_TRUE(copy.stage_two.needed());
  EXPECT_EQ(copy.grants.at(0).path, "/home/ann/app");
  EXPECT_EQ(copy.credentials.account, (Account{1, 2}));
  EXPECT_EQ(copy.directory, "/etc");
  EXPECT_THAT(copy.invocation.arguments, ElementsAre("tool", "", "two words"));
  EXPECT_THAT(copy.invocation.environment.entries(), ElementsAre("A=b\nc"));
  EXPECT_THAT(copy.invocation.kept_fds, ElementsAre(7));
}

TEST_F(Serialising, AnOrderGivesThePlanThatItsSenderWouldMake) {
  for (const char* profile : {"claude", "codex", "untrusted", "service"}) {
    const Policy sent =
        policy(text_of(R"({{"extends": "{}", "network": {{"allow": ["*.example.org:22"]}}}})", profile));
    const std::string bytes = serialise(sent, {{"tool", ""}});
    const auto [received, target] = deserialise_order(bytes);
    EXPECT_EQ(serialise(received, target), bytes) << profile;
    EXPECT_EQ(json::write(to_json(received)), json::write(to_json(sent)));
    EXPECT_EQ(serialise(make_plan(received, host_, target).process()),
              serialise(make_plan(sent, host_, {{"tool", ""}}).process()));
    EXPECT_THAT(error_from([&] { deserialise_order(bytes.substr(0, bytes.size() / 2)); }), HasSubstr("damaged"));
  }
}

TEST_F(Serialising, APlanThatIsCutShortOrPaddedIsRefused) {
  const std::string bytes = serialise(rich_plan().process());
  for (size_t length = 0; length < bytes.size(); ++length)
    ASSERT_THAT(error_from([&] { deserialise_process_plan(bytes.substr(0, length)); }), HasSubstr("damaged")) << length;
  EXPECT_THAT(error_from([&] { deserialise_process_plan(bytes + '\0'); }), HasSubstr("damaged"));
}

}  // namespace
}  // namespace sbx::testing
