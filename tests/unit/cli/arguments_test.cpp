#include "cli/arguments.hpp"

#include "policy/keys.hpp"
#include "policy/words.hpp"
#include "support/unit.hpp"

namespace sbx::testing {
namespace {

cli::Arguments parse(std::initializer_list<const char*> words) {
  return {{const_cast<char* const*>(words.begin()), words.size()}, {true, true, {}}};
}

TEST(Arguments, OptionsEndAtTheCommand) {
  EXPECT_THAT(parse({"-p", "stdio", "ls", "-p", "--"}).operands(), ElementsAre("ls", "-p", "--"));
  EXPECT_THAT(parse({"-pstdio", "--", "--odd"}).operands(), ElementsAre("--odd"));
}

TEST(Arguments, FlagsComeAfterBasesWhateverTheirOrder) {
  const Policy policy = parse({"--deny", "tty thread", "-p", "proc", "--profile=readonly"}).policy();
  EXPECT_EQ(policy.promises, parse_promises("stdio rpath prot_exec proc"));
}

TEST(Arguments, APermissionIsToldFromAPathWithAColon) {
  const Policy policy = parse({"-v", "rw?:/a:b", "-v", "/c:d"}).policy();
  EXPECT_EQ(json::write(*to_json(policy).find("paths")), "{\n  \"/a:b\": \"rw?\",\n  \"/c:d\": \"r\"\n}\n");
}

TEST(Arguments, MistakesNameTheFlag) {
  EXPECT_THAT(error_from([] { parse({"--private-temp"}); }), HasSubstr("did you mean \"--private-tmp\""));
  EXPECT_THAT(error_from([] { parse({"--policy"}); }), HasSubstr("--policy needs a value"));
  EXPECT_THAT(error_from([] { parse({"--system-ro=no"}); }), HasSubstr("takes no value"));
  EXPECT_THAT(error_from([] { parse({"-v", "rz:/"}).policy(); }), HasSubstr("-v: unknown permission"));
}

}  // namespace
}  // namespace sbx::testing
