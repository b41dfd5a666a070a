// The manual, the completions and the schema keep in step with the options and keys.
#include "support/manual.hpp"

#include "cli/commands.hpp"
#include "policy/keys.hpp"
#include "policy/words.hpp"
#include "support/end_to_end.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

using Manual = EndToEnd;

std::string page(const std::string& path) { return replace_all(source_file("docs/" + path), "\\", ""); }

bool names(const std::string& text, std::string_view word) {
  const auto words = split(text, " \t\n`*[]=|,()");
  return std::find(words.begin(), words.end(), word) != words.end();
}

TEST_F(Manual, NamesEveryFlagKeyAndPromise) {
  const std::string commands = page("man/sbx-launch.1.scd");
  for (const cli::Command& command : cli::commands()) {
    EXPECT_TRUE(command.help.empty() || commands.find(command.name) != std::string::npos) << command.name;
    for (const cli::CommandFlag& own : command.syntax.flags) EXPECT_TRUE(names(commands, own.flag)) << own.flag;
  }
  for (const std::string& text : {commands, page("policy.md")}) {
    for (const Option& option : policy_options()) EXPECT_TRUE(names(text, option.flag)) << option.flag;
  }
  for (const std::string& text : {page("man/sbx-policy.5.scd"), page("policy.md")}) {
    for (const Key& key : policy_keys()) EXPECT_TRUE(names(text, key.name)) << key.name;
    for (const std::string_view promise : promise_names(kAllPromises)) EXPECT_TRUE(names(text, promise)) << promise;
  }
  const std::string exports = source_file("launcher/api/exports.map");
  for (const std::string_view word : split(exports, " \n;"))
    EXPECT_TRUE(!word.starts_with("sbx_") || names(page("man/sbx.3.scd"), word)) << word;
}

TEST_F(Manual, EachCommandHasItsOwnHelp) {
  for (const cli::Command& command : cli::commands()) {
    if (command.help.empty()) continue;
    const std::string help = output_of(text_of("sbx {} --help", command.name));
    EXPECT_TRUE(help.starts_with(text_of("Usage:\n  sbx-launch {}\n", command.usage))) << help;
    EXPECT_EQ(help.find("\n  sbx-launch"), help.rfind("\n  sbx-launch")) << help;
    for (const cli::CommandFlag& own : command.syntax.flags)
      EXPECT_TRUE(!own.help.empty() && help.find(own.help) != std::string::npos) << own.flag;
  }
  EXPECT_PRINTS(
      "sbx store --help | grep -c '^  sbx-launch'; sbx run -h | grep -c -e --cow; sbx box add -h | grep -c -e --hide; "
      "true",
      "2\n1\n0");
  EXPECT_REFUSES("sbx claude --resume", "--profile claude -- claude");
}

TEST_F(Manual, TheSchemaHasJustTheKeysAndAcceptsTheProfiles) {
  const json::Value schema = json::parse(source_file("policies/policy.schema.json"), "the schema");
  EXPECT_EQ(schema.find("properties")->children.size(), policy_keys().size());
  for (const Key& key : policy_keys()) EXPECT_NE(schema.find("properties")->find(key.name), nullptr) << key.name;
  if (sh("python3 -c 'import jsonschema'").status != 0) GTEST_SKIP() << "needs Python's jsonschema";
  write("v.py",
        "import glob, json, jsonschema, os, re\nshare = os.environ['PREFIX'] + '/share/sbx/'\n"
        "check = jsonschema.Draft202012Validator(json.load(open(share + 'policy.schema.json')))\n"
        "texts = [re.sub(r'(?m)^ *//.*', '', open(name).read()) for name in glob.glob(share + 'policies/*')]\n"
        "print(len(texts) > 9, all(check.is_valid(json.loads(t)) for t in texts), check.is_valid({'paths': {'.': "
        "'q'}}))");
  EXPECT_PRINTS("python3 v.py", "True True False");
}

TEST_F(Manual, TheShellsCompleteFlagsCommandsAndValues) {
  REQUIRE(programs("bash zsh"));
  write("c.bash",
        ". $PREFIX/share/bash-completion/completions/sbx-launch\n"
        "COMP_WORDS=(sbx-launch \"$@\") COMP_CWORD=$#; _sbx_launch; echo \"${COMPREPLY[*]}\"");
  write("c.zsh",
        "words=(sbx-launch \"$@\"); CURRENT=$#words; compadd() { echo ${(P)2} }\n"
        "fpath=($PREFIX/share/zsh/site-functions); autoload _sbx-launch; _sbx-launch");
  for (const std::string shell : {"bash c.bash ", "zsh -f c.zsh "}) {
    EXPECT_PRINTS(shell + "--private-", "--private-tmp --private-root --private-dev");
    EXPECT_PRINTS(shell + "box d", "delete doctor");
    EXPECT_PRINTS(shell + "--profile cl", "claude");
    EXPECT_PRINTS(shell + "changes apply --f", "--force");
  }
}

TEST_F(Manual, TheReadmeRepeatsOnlyFiguresThatWereMeasured) {
  const std::string readme = source_file("README.md");
  const size_t start = readme.find("## Cost");
  size_t figures = 0;
  for (const std::string_view word :
       split(std::string_view(readme).substr(start, readme.find("\n## ", start) - start), " \n|")) {
    if (!matches("*.*", word) || std::isdigit(word.front()) == 0 || std::isdigit(word.back()) == 0) continue;
    ++figures;
    EXPECT_TRUE(names(page("performance.md"), word)) << word;
  }
  EXPECT_GT(figures, 0U);
}

TEST_F(Manual, EveryTestThatTheSecurityPageCitesExists) {
  std::string tests;
  for (const char* directory : {"tests/e2e", "tests/systemd", "tests/unit/seccomp"}) {
    for (const std::string& name :
         list_directory(join_path(SBX_SOURCE_DIR, directory)).value_or(std::vector<std::string>())) {
      tests += source_file(text_of("{}/{}", directory, name));
    }
  }
  const std::string security = page("security.md");
  for (const std::string_view word : split(security, "`")) {
    if (word.size() < 20 || !is_plain_word(word) || std::isupper(word[0]) == 0) continue;
    EXPECT_NE(tests.find(text_of("({})", replace_all(word, ".", ", "))), std::string::npos) << word;
  }
}

}  // namespace
}  // namespace sbx::testing
