#include "changes/diff.hpp"

#include <random>

#include "support/unit.hpp"
#include "util/strings.hpp"

namespace sbx::changes {
namespace {

// Trusts the old range and the marks, and checks every line that it is told to find.
std::string patched(const std::string& old, const std::string& hunks) {
  const auto lines = split(old, "\n");
  std::string result;
  size_t next = 0;
  const auto copy_until = [&](size_t end) {
    for (; next < end; ++next) result.append(lines.at(next)).append(1, '\n');
  };
  for (const std::string_view line : split(hunks, "\n")) {
    if (line[0] == '@') {
      const size_t first = std::stoul(std::string(line.substr(4)));
      copy_until(line.find(",0 +") != std::string_view::npos ? first : first - 1);
      continue;
    }
    if (line[0] != '+') {
      EXPECT_EQ(lines.at(next++), line.substr(1));
    }
    if (line[0] != '-') result.append(line.substr(1)).append(1, '\n');
  }
  copy_until(lines.size());
  return result;
}

TEST(Diff, RandomEditsApplyBack) {
  std::mt19937_64 random(11);
  for (int round = 0; round < 500; ++round) {
    std::string texts[2];
    const uint64_t rarity = 2 + random() % 20;
    for (uint64_t left = random() % 60; left > 0; --left) {
      const std::string line = text_of("{}\n", random() % 6);
      for (std::string& text : texts) text += random() % rarity == 0 ? "" : line;
    }
    EXPECT_EQ(patched(texts[0], hunks_between(texts[0], texts[1])), texts[1]);
  }
}

TEST(Diff, IsShortAndMarksAMissingNewline) {
  EXPECT_EQ(hunks_between("1\n2\n3\n4\n5\n6\n", "1\n2\n3\n4\n5\n6"),
            "@@ -3,4 +3,4 @@\n 3\n 4\n 5\n-6\n+6\n\\ No newline at end of file\n");
  EXPECT_EQ(hunks_between("a\n", "a\n"), "");
}

TEST(Diff, AFileThatIsAllNewStillWorks) {
  std::string texts[2];
  for (int line = 0; line < 6000; ++line) texts[line % 2] += text_of("{}\n", line);
  EXPECT_EQ(patched(texts[0], hunks_between(texts[0], texts[1])), texts[1]);
}

}  // namespace
}  // namespace sbx::changes
