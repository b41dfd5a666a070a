#include "run/git_settings.hpp"

#include "support/unit.hpp"

namespace sbx::testing {
namespace {

TEST(GitConfig, IsReadAsGitReadsIt) {
  const auto settings = parse_git_config("[A \"B\\\"\"] Key = \" a\" b\\\n c ; no\n[a.B]\nflag\r\n").value();
  EXPECT_THAT(values_of(settings, "a.B\".key"), ElementsAre(" a b c"));
  EXPECT_THAT(values_of(settings, "a.b.flag"), ElementsAre("true"));
  for (const char* text : {"[", "[a]\nb = \"c", "[a]\nb = \\q", "[a \"b]\n", "[a]\n1 = b"})
    EXPECT_FALSE(parse_git_config(text)) << text;
}

TEST(GitConfig, AChangeKeepsTheRestAndCannotSmuggleASetting) {
  EXPECT_EQ(with_git_setting("# mine\n[a]\n\tb = 1\n[c]\n\td = 2", "a.b", {}), "# mine\n[c]\n\td = 2\n");
  const std::string value = "x\n[core]\neditor = \"y\\";
  const auto settings = parse_git_config(with_git_setting("[a]\nb = \\", "c.d\"].e", {value})).value();
  ASSERT_EQ(settings.size(), 2U);
  EXPECT_THAT(values_of(settings, "c.d\"].e"), ElementsAre(value));
}

TEST(GitSettings, OnlyHttpsAndSshAreServers) {
  for (const char* url : {"https://a.test/r", "ssh://git@a.test:22/r", "git@a.test:me/r.git", "a:r"})
    EXPECT_TRUE(run::is_servers_address(url)) << url;
  for (const char* url : {"", "./sub.git", "/a:b", "sub", "file:///a", "http://a.test/r", "ext::sh",
                          "-oProxyCommand=x:r", "ssh://-oProxyCommand=x/r", "a:-r", "https://a.test/\n"})
    EXPECT_FALSE(run::is_servers_address(url)) << url;
}

TEST(GitSettings, ARefspecCannotWriteOutsideItsRemote) {
  const auto carried = run::carry_settings("", "[remote \"a\"]\nurl = a:r\nfetch = +refs/heads/*:refs/heads/*\n", "");
  EXPECT_THAT(carried.left_out, ElementsAre("remote.a.fetch"));
}

TEST(GitSettings, WhatTheHostHasChangedMeanwhileStays) {
  const auto carried =
      run::carry_settings("", "[branch \"b\"]\nmerge = refs/heads/a\n", "[branch \"b\"]\nmerge = refs/heads/c\n");
  EXPECT_THAT(carried.left_out, ElementsAre("branch.b.merge"));
  EXPECT_THAT(carried.text, HasSubstr("refs/heads/c"));
}

}  // namespace
}  // namespace sbx::testing
