#include "base/text.hpp"

#include "support/unit.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

TEST(Text, NothingPrintableCanDriveATerminal) {
  EXPECT_EQ(printable("a\033[2J\n\xc2\x9b\xff"), R"(a\x1b[2J\x0a\xc2\x9b\xff)");
  EXPECT_EQ(printable("gr\xc3\xbc\xc3\x9f"), "gr\xc3\xbc\xc3\x9f");
}

TEST(Text, NumbersAreBounded) {
  EXPECT_EQ(parse_number("65535", 65535), 65535U);
  for (const char* text : {"65536", "", "-1", "1 ", "0x1", "99999999999999999999"}) {
    EXPECT_FALSE(parse_number(text, 65535)) << text;
  }
}

TEST(Text, AWriterNeverOverrunsItsBuffer) {
  char buffer[4];
  TextWriter out(buffer);
  EXPECT_FALSE(out.put("abc").overflowed());
  EXPECT_TRUE(out.put('d').overflowed());
  EXPECT_STREQ(buffer, "abc");
}

TEST(Paths, NestingGoesByWholeNames) {
  EXPECT_TRUE(is_beneath("/a/b", "/a") && is_beneath("/a", "/") && is_within("/a", "/a"));
  EXPECT_FALSE(is_within("/ab", "/a") || is_beneath("/", "/"));
  EXPECT_TRUE(PathOrder()("/a/z", "/a-b"));
  EXPECT_EQ(join_path("/a/", "./b//../c/"), "/a/b/../c");
}

}  // namespace
}  // namespace sbx::testing
