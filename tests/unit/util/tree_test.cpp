#include "util/tree.hpp"

#include "host/mount_table.hpp"
#include "support/unit.hpp"
#include "util/files.hpp"

namespace sbx::testing {
namespace {

TEST(LinkTarget, IsReadWholeAtAnyLength) {
  const Scratch top;
  for (const size_t length : {1U, 63U, 64U, 65U, 512U, 4095U}) {
    const std::string name = std::to_string(length);
    top.link(name, std::string(length, 'a'));
    EXPECT_EQ(link_target_at(AT_FDCWD, top.at(name)), std::string(length, 'a'));
  }
  EXPECT_EQ(link_target_at(AT_FDCWD, top.path()), "");
}

TEST(RemoveTree, FollowsNoLinkAndMindsNoModeOrDepth) {
  const Scratch top;
  top.write("outside/file", "");
  top.link("doomed/link", top.at("outside"));
  top.write("doomed/closed/file", "");
  chmod(top.at("doomed/closed").c_str(), 0);
  Fd level = open_path(top.at("doomed").c_str(), O_PATH);
  for (int depth = 0; depth < 2500; ++depth) {
    ASSERT_EQ(mkdirat(level.get(), "d", 0700), 0);
    level = open_at(level.get(), "d", O_PATH);
  }
  remove_tree(AT_FDCWD, top.at("doomed"));
  EXPECT_THAT(list_directory(top.path()).value(), ElementsAre("outside"));
  EXPECT_TRUE(status_of(top.at("outside/file")));
}

TEST(MountTable, UnescapesAndTakesTheTopmostMount) {
  EXPECT_EQ(parse_mount_table(
                "1 0 8:1 / /a\\040b\\134 rw shared:1 - ext4 /dev/a rw\n2 1 0:9 / /a\\040b\\134 rw - tmpfs x rw\n"),
            (MountTable{{"/a b\\", "tmpfs"}}));
}

}  // namespace
}  // namespace sbx::testing
