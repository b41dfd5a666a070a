#include "policy/json.hpp"
#include "support/end_to_end.hpp"
#include "support/terminal.hpp"

namespace sbx::testing {
namespace {

using Commands = EndToEnd;

TEST_F(Commands, UsageErrorsRunNothing) {
  EXPECT_REFUSES("sbx echo ran", "no policy");
  EXPECT_REFUSES("sbx --best-effort echo ran", "no policy");
  EXPECT_SAYS(sh("sbx -p rpath cat note").err, "the promises lack stdio");
  EXPECT_REFUSES("sbx undoo", "no policy", "`sbx-launch undo`");
  EXPECT_REFUSES("sbx --policy claude true", "--profile claude");
  EXPECT_REFUSES(R"(echo '{"paths": {"$HOME/w": "r"}}' >p.json; sbx --policy p.json true)", "${NAME}");
  EXPECT_REFUSES(R"(echo '{"network": false}' >p.json; sbx --policy p.json true)", "\"none\"");
  EXPECT_PRINTS("sbx -p stdio rpath cat 2>&1; echo $?",
                "sbx-launch: rpath: command not found; if you mean the promise, write -p rpath\n127");
  EXPECT_REFUSES("sbx --profile strict", "no command");
  EXPECT_REFUSES("sbx --profil strict echo ran", "--profile");
  EXPECT_REFUSES("sbx -p stdio -V echo ran", "--no-paths");
  EXPECT_REFUSES("yes | sbx --policy /dev/stdin echo ran", "16 MiB");
}

TEST_F(Commands, OnlyTheFirstArgumentIsASubcommand) { EXPECT_WORKS("sbx --profile readonly test -f note"); }

TEST_F(Commands, HelpVersionAndProfiles) {
  EXPECT_PRINTS("sbx --version", "sbx-launch " SBX_VERSION);
  EXPECT_WORKS("sbx --help | grep -q -e '--penalty eperm|kill'");
  write("../home/.config/sbx/policies/mine.json", R"({"description": "My own"})");
  EXPECT_PRINTS("sbx profiles | grep -c -e '^strict ' -e '^worker ' -e '^mine .*My own'", "3");
}

TEST_F(Commands, TestReportsWhatReallyWorks) {
  REQUIRE(namespaces() + landlock());
  EXPECT_WORKS("sbx test");
  const Outcome outcome = sh("lacking landlock sbx test --json");
  EXPECT_EQ(outcome.status, 1);
  const json::Value report = json::parse(outcome.out, "the report");
  const json::Value& landlock = report.find("layers")->children.at(1);
  EXPECT_EQ(landlock.find("status")->text, "failed");
  EXPECT_NE(landlock.find("remedy"), nullptr);
  EXPECT_PRINTS("lacking mounts sbx test | grep -c '^mount namespace *failed'", "1");
}

TEST_F(Commands, DescribeShowsRulesAndGaps) {
  EXPECT_WORKS("sbx describe worker -v rw:note | grep -q \"rw .*$PWD/note\"");
  EXPECT_WORKS("sbx describe --system-ro | grep -q 'neither stat'");
  EXPECT_WORKS("lacking landlock sbx describe --system-ro | grep -q refused");
}

TEST_F(Commands, DescribedJsonLaunchesFromAnywhere) {
  REQUIRE(landlock());
  ASSERT_WORKS("sbx describe readonly -v note --json >../p.json");
  EXPECT_ENDS("cd /; sbx --policy $TOP/p.json cat $TOP/work/note $KEY", 1, "a note");
}

TEST_F(Commands, CheckGoesThroughEveryFile) {
  write("bad.json", R"({"paths": {"./absent": "r"}})");
  write("odd.json", R"({"promises": "stdio rpath", "paths": {".": "rw"}})");
  const Outcome outcome = sh_or_refusal("sbx check bad.json odd.json");
  EXPECT_EQ(outcome.status, 125);
  EXPECT_EQ(outcome.out, "odd.json: ok");
  EXPECT_NE(outcome.err.find("bad.json:1"), std::string::npos) << outcome;
  EXPECT_NE(outcome.err.find("warning: odd.json:1"), std::string::npos) << outcome;
}

TEST_F(Commands, MessagesCannotDriveTheTerminal) {
  EXPECT_REFUSES("sbx -v \"$(printf 'a\\033[2Jb')\" true", "a\\x1b[2Jb");
}

TEST_F(Commands, ColourIsForTerminalsThatWantIt) {
  EXPECT_TRUE(Terminal(invocation("sbx true")).shows("\033[0m no policy"));
  EXPECT_TRUE(Terminal(invocation("NO_COLOR=1 sbx true")).shows("sbx-launch: no policy"));
}

}  // namespace
}  // namespace sbx::testing
