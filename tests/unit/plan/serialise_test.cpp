#include "plan/serialise.hpp"

#include "policy/keys.hpp"
#include "support/planning.hpp"

namespace sbx::testing {
namespace {

using Serialising = Planning;

TEST_F(Serialising, AnOrderGivesThePlanThatItsSenderWouldMake) {
  for (const char* profile : {"claude", "codex", "untrusted", "service"}) {
    const Policy sent =
        policy(text_of(R"({{"extends": "{}", "network": {{"allow": ["*.example.org:22"]}}}})", profile));
    const std::string bytes = serialise(sent, {{"tool", ""}});
    const auto order = deserialise_order(bytes);
    const Policy& received = order.first;
    const Target& target = order.second;
    EXPECT_EQ(serialise(received, target), bytes) << profile;
    EXPECT_EQ(json::write(to_json(received)), json::write(to_json(sent)));
    const auto described = [&](const Policy& one) {
      return make_plan(one, host_, target).sandbox().mounts.steps.size();
    };
    EXPECT_EQ(described(received), described(sent));
    EXPECT_THAT(error_from([&] { deserialise_order(bytes.substr(0, bytes.size() / 2)); }), HasSubstr("damaged"));
  }
}

TEST_F(Serialising, AnOrderThatIsCutShortOrPaddedIsRefused) {
  const std::string bytes = serialise(policy(R"({"paths": {".": "r"}})"), {{"tool"}});
  for (size_t length = 0; length < bytes.size(); ++length)
    ASSERT_THAT(error_from([&] { deserialise_order(bytes.substr(0, length)); }), HasSubstr("damaged")) << length;
  EXPECT_THAT(error_from([&] { deserialise_order(bytes + '\0'); }), HasSubstr("damaged"));
}

}  // namespace
}  // namespace sbx::testing
