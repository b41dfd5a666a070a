#include "host/program.hpp"

#include "host/local.hpp"
#include "host/resolver.hpp"
#include "support/unit.hpp"

namespace sbx::testing {
namespace {

class Finding : public ::testing::Test {
 protected:
  Program find(std::vector<std::string> command) {
    return find_program(std::move(command), {"first:bin", top_.path()});
  }

  int status_for(const std::string& name) {
    try {
      find({name});
    } catch (const Error& error) {
      return error.exit_status();
    }
    return 0;
  }

  Scratch top_;
  std::string tool_ = top_.link("bin/tool", SBX_BUILD_DIR "/tests/probes/probe");
};

TEST_F(Finding, PathIsSearchedPastWhatCannotRun) {
  top_.write("first/tool", "");
  const Program program = find({"tool", "a"});
  EXPECT_EQ(program.binary, tool_);
  EXPECT_THAT(program.arguments, ElementsAre("tool", "a"));
}

TEST_F(Finding, EnvIsSteppedOver) {
  top_.write("inner", "#!/usr/bin/env -S tool -x\n", 0755);
  top_.write("outer", "#!./inner one two\n", 0755);
  const Program program = find({"./outer", "a"});
  EXPECT_EQ(program.binary, tool_);
  EXPECT_THAT(program.arguments, ElementsAre("tool", "-x", "./inner", "one two", "./outer", "a"));
  EXPECT_THAT(program.scripts, ElementsAre(top_.at("outer"), top_.at("inner")));
}

TEST_F(Finding, FailuresHaveTheShellsStatuses) {
  top_.write("plain", "");
  top_.write("text", "echo", 0755);
  top_.write("loop", "#!./loop\n", 0755);
  top_.write("dos", "#!/bin/sh\r\n", 0755);
  EXPECT_EQ(status_for("absent"), 127);
  EXPECT_EQ(status_for("./dos"), 127);
  EXPECT_THAT(error_from([&] { find({"./dos"}); }), HasSubstr("CRLF"));
  for (const char* name : {"./plain", "./text", "./loop", "./bin"}) EXPECT_EQ(status_for(name), 126) << name;
}

TEST(Shebang, IsSplitAsTheKernelSplitsIt) {
  EXPECT_EQ(parse_shebang(" /bin/sh  -e -u \nrest")->argument, "-e -u");
  EXPECT_EQ(parse_shebang("/bin/sh")->interpreter, "/bin/sh");
  EXPECT_FALSE(parse_shebang("  \n"));
  EXPECT_FALSE(parse_shebang("/" + std::string(253, 'a')));
}

TEST(Resolver, FollowsLinksAndRemembersThem) {
  const Scratch top;
  top.write("real/deep/file", "");
  top.link("short", "real/deep");
  top.link("loop", "loop");
  Resolver resolver(this_machine());
  const ResolvedPath found = resolver.resolve(top.path() + "/short/../deep/file");
  EXPECT_EQ(found.path, top.at("real/deep/file"));
  ASSERT_EQ(found.links.size(), 1U);
  EXPECT_EQ(found.links[0].path, top.at("short"));
  EXPECT_EQ(resolver.resolve(top.at("short/absent/x")).path, top.at("real/deep/absent/x"));
  EXPECT_EQ(resolver.resolve(top.at("loop")).error, ELOOP);
  EXPECT_TRUE(resolver.resolve("/proc/self/status").per_process);
}

}  // namespace
}  // namespace sbx::testing
