#include "policy/traffic.hpp"

#include "http/secret_values.hpp"
#include "policy/url_path.hpp"
#include "support/unit.hpp"

namespace sbx::testing {
namespace {

TEST(UrlPaths, AStarIsOneSegmentHoweverTheServerReadsIt) {
  for (const auto& [pattern, path] : {std::pair{"/a/*", "/a/b"},
                                      {"/a/**", "/a"},
                                      {"/a/**", "/a/b/c/"},
                                      {"/**/c", "/a/b/c"},
                                      {"/*.tgz", "/a.tgz"},
                                      {"/a", "/%61"},
                                      {"/*", "/@scope%2fname"},
                                      {"/a/**", "/a/b%2fc"}}) {
    EXPECT_TRUE(path_matches(pattern, path)) << pattern << ' ' << path;
  }
  for (const auto& [pattern, path] : {std::pair{"/a/*", "/a/b/c"},
                                      {"/a/*", "/a/"},
                                      {"/a/**", "/ab"},
                                      {"/a", "/A"},
                                      {"/a/*", "/a/b%2fc"},
                                      {"/a/*", "/a/b%252fc"},
                                      {"/*.tgz", "/a;.tgz"}}) {
    EXPECT_FALSE(path_matches(pattern, path)) << pattern << ' ' << path;
  }
}

TEST(TrafficRules, MalformedOnesAreRefused) {
  for (const char* text : {"", "GET", "get a.test/", "GET a.test", "GET https://a.test/", "GET */a", "GET a.test/a?b",
                           "GET a.test/../a", "GET a.test/a**"})
    EXPECT_NE(error_from([&] { HttpRule::parse(text); }), "(no error)") << text;
  for (const char* text : {"a.test/r", "a.test b", "a.test/r refs/tags/v1", "a.test/r refs/heads/"})
    EXPECT_NE(error_from([&] { PushRule::parse(text); }), "(no error)") << text;
  EXPECT_THAT(error_from([] { policy_from(R"({"secrets": {"A": {}}})"); }), HasSubstr("needs hosts"));
  EXPECT_THAT(error_from([] { policy_from(R"({"secrets": {"A": {"hosts": "a.test", "header": "Host"}}})"); }),
              HasSubstr("header"));
}

TEST(TrafficRules, OnlyTheHostsWholeNetworkBecomesAnyHost) {
  const auto reachable = [](std::string_view network) {
    std::vector<std::string> entries;
    const std::string text = text_of(R"({{"network": {}, "secrets": {{"A": {{"hosts": "a.test"}}}}}})", network);
    for (const HostRule& rule : policy_from(text).network.reachable()) entries.push_back(rule.text());
    return join(entries, " ");
  };
  EXPECT_EQ(reachable(R"("host")"), "a.test *");
  EXPECT_EQ(reachable(R"("none")"), "a.test");
  EXPECT_EQ(reachable(R"({"allow": "b.test"})"), "a.test b.test");
}

TEST(Placeholders, HaveTheShapeAndNothingElseOfTheValue) {
  const std::string value = "ghp_" + std::string(18, 'z') + std::string(18, '7');
  const std::string placeholder = http::placeholder_for("A", value);
  EXPECT_THAT(placeholder, ::testing::MatchesRegex("ghp_[g-z0-9]{36}"));
  EXPECT_EQ(placeholder, http::placeholder_for("A", "ghp_" + std::string(35, '1') + 'y'));
  EXPECT_NE(placeholder, http::placeholder_for("B", value));
}

}  // namespace
}  // namespace sbx::testing
