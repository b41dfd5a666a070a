#include "policy/keys.hpp"
#include "support/unit.hpp"

namespace sbx::testing {
namespace {

uint64_t limit(std::string_view name, std::string_view value) {
  Limits limits;
  set_limit(limits, name, value);
  return limits.begin()->second;
}

std::vector<std::string> variables_under(std::initializer_list<std::string_view> documents) {
  Policy policy;
  for (const std::string_view env : documents)
    PolicyLoader(policy).merge_text(text_of(R"({{"env": {}}})", env), "p.json");
  const char* const entries[] = {"A_KEY=", "AB=", "B_KEY=", nullptr};
  Environment environment(entries);
  policy.env.apply_to(environment);
  return environment.entries();
}

TEST(Limits, SizesAndTimesAreRead) {
  EXPECT_EQ(limit("address_space", "512M"), 512U << 20);
  EXPECT_EQ(limit("file_size", "2 GiB"), 2U << 30);
  EXPECT_EQ(limit("file_size", "0"), 0U);
  EXPECT_EQ(limit("timeout", "1.25"), 1250U);
  EXPECT_EQ(limit("timeout", ".5"), 500U);
  for (const char* text : {"", "-1", "1e3", "1.5M", "1MB", "99999999T"})
    EXPECT_THROW(limit("file_size", text), Error) << text;
  for (const char* text : {"", ".", "0", "-1", "1s", "1,5", "1.0001x"})
    EXPECT_THROW(limit("timeout", text), Error) << text;
}

TEST(Variables, UnsetBeatsAPatternButNotAWholeName) {
  EXPECT_THAT(variables_under({R"({"clear": true, "keep": "A*", "unset": "*_KEY"})"}), ElementsAre("AB="));
  EXPECT_THAT(variables_under({R"({"keep": "A_KEY", "unset": "*_KEY"})"}), ElementsAre("A_KEY=", "AB="));
}

TEST(Variables, ALaterRuleWithdrawsWhatItContradicts) {
  EXPECT_THAT(variables_under({R"({"keep": "A_KEY", "set": {"C_KEY": ""}})", R"({"unset": "*_KEY"})"}),
              ElementsAre("AB="));
  EXPECT_THAT(variables_under({R"({"unset": ["AB", "B_KEY"]})", R"({"keep": "A*"})"}), ElementsAre("A_KEY=", "AB="));
}

TEST(Keys, EveryOneReadsBackFromJson) {
  const std::string written = json::write(to_json(policy_from(R"({
      "hide": ["/a\\*b/**/c*?", "!/a/d", "/e?/"], "overlays": {"/f": "discard", "/g?": "keep"}, "home": "empty",
      "uid": 7, "gid": "staff", "capabilities": "chown, CAP_KILL", "limits": {"timeout": 0.25, "file_size": "1K"},
      "env": {"clear": true, "keep": "A*", "unset": "AB", "set": {"C": "d"}}, "project": "/h"})")));
  EXPECT_EQ(json::write(to_json(policy_from(written))), written);
  for (const char* part :
       {R"("/a\\*b/**/c*?")", R"("!/a/d")", R"("/e?/")", R"("/g?": "keep")", "0.250", "1024", "kill", "AB"}) {
    EXPECT_THAT(written, HasSubstr(part));
  }
}

}  // namespace
}  // namespace sbx::testing
