#include "box/agents.hpp"

#include "support/unit.hpp"

namespace sbx::testing {
namespace {

TEST(AgentsFile, IsReadAsPeopleWriteIt) {
  const ScopedVariable home("HOME", "/h");
  const auto agents =
      box::parse_agents("\xef\xbb\xbf# mine\r\n\r\n a = ~/x 'b $c' \"d\\\"\" e\\ f --g=h # why\r\nb=A=1 tool", "f");
  EXPECT_THAT(agents.at("a").command, ElementsAre("/h/x", "b $c", "d\"", "e f", "--g=h"));
  EXPECT_THAT(agents.at("b").command, ElementsAre("env", "A=1", "tool"));
}

TEST(AgentsFile, MistakesNameTheLine) {
  for (const auto& [text, cause] : {std::pair{"a", "NAME=COMMAND"},
                                    {"a b=c", "plain name"},
                                    {"a=", "no command"},
                                    {"x=again", "twice"},
                                    {"a='b", "not closed"},
                                    {"a=b | c", "shell"}}) {
    EXPECT_THAT(error_from([&, text = text] { box::parse_agents(std::string("x=y\n") + text, "f"); }),
                AllOf(HasSubstr("f:2:"), HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace sbx::testing
