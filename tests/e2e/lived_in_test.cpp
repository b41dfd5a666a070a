// A day's commands on a lived-in home, beside the same commands without the sandbox.
#include "support/end_to_end.hpp"
#include "support/manual.hpp"
#include "support/stage.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

struct DaysCommand {
  std::string_view directory;
  std::string_view command;
  std::string_view says;  // part of what it prints, so that it cannot fail on both sides unnoticed
};

constexpr DaysCommand kDay[] = {
    {".", "git last; git config user.name", "first\nTester"},
    {".", "touch a.swp; git status -s; git check-ignore a.swp", "a.swp"},
    {".", "cat ~/.config/editor/settings; greet", "tabs = 2\nhello"},
    {".", "grep -o 'Bash(rm:.)' ~/.claude/settings.json", "Bash(rm:*)"},
    {".", "runtime", "22"},
    {".", "python -c 'import prices; print(prices.TAX)'", "20"},
    {".", "cat ~/.cache/tool/index; mkdir ~/.cache/new; echo made >~/.cache/new/entry", "cached"},
    {".", "cat ~/.cache/new/entry", "made"},
    {".", "cat ~/.loop", "Too many levels"},
    {".", "npm config get @shop:registry", "https://npm.public.test/"},
    {".", "npm install -s --offline --no-audit; ls node_modules packages/web", "web"},
    {".", "curl -sS https://a.public.test/", "page"},
    {"packages/web", "echo code >index.js; git status -s; cat ../../README", "?? index.js"},
    {"packages/web", "git switch -qc feature; git add .; git commit -q -S -m signed; git log -1 --format=%G?", "G"},
    {"packages/web", "git push -qu origin feature", "[0]"},
    {".", "git status -sb; git pull", "Already up to date"},
    {".", "git branch --track review origin/main", "set up to track"},
    {".", "git remote add upstream https://a.public.test/shop; git remote", "upstream"},
    {".", "git submodule -q update --init; cat icons/README", "icons"},
    {"theme", "echo dark >>README; git commit -qam dark; git last", "Tester:dark"},
    {".", "git submodule status; git stash -q; git stash pop -q; git gc -q", "theme"},
    {".", "git branch -m review reviewed; git status -sb; git rev-parse --abbrev-ref 'reviewed@{u}'", "origin/main"},
    {".", "husky; git commit -qam hooked; git last", "checked by husky"},
};

class LivedIn : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(namespaces() + landlock() + programs("git ssh sshd npm curl openssl"));
    // ssh insists on an account.
    write("../passwd", text_of("root:*:0:0::{0}:/bin/sh\ntester:*:65534:65534::{0}:/bin/sh\n", top_.at("home")));
    ASSERT_WORKS(
        text_of("unshare -Urm sh -c 'mount --bind ../passwd /etc/passwd && bash $PREFIX/lived_in.sh {}'", kMarker));
  }

  static constexpr std::string_view kMarker = "MARKER-7f3a";

  std::string work_for_a_day(std::string_view sandbox) {
    std::string script = text_of(
        "unset GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL; export GIT_AUTHOR_DATE='1700000000 +0000'\n"
        "export GIT_COMMITTER_DATE=\"$GIT_AUTHOR_DATE\" PATH=$PATH:{}/bin; . ../variables\n"
        "eval $(ssh-agent -a $TOP/agent) >/dev/null; trap 'kill $SSH_AGENT_PID' EXIT; ssh-add -q\n",
        staged_npm_packages());
    for (const DaysCommand& step : kDay) {
      script += text_of("cd ~/code/shop/{}; {} sh -c {} 2>&1; echo \"[$?]\"; echo ----\n", step.directory, sandbox,
                        shell_word(step.command));
    }
    write("../script", script +
                           "cd ~/code/shop; find . -name .git -prune -o -type f -exec cksum {} + | sort -k3\n"
                           "git for-each-ref; git -C $TOP/forge/shop for-each-ref; git config -l --local | sort");
    write("../internet.py", source_file("tests/support/mock_internet.py"));
    write("www/index.html", "page\n");
    return output_of("unshare -Urnm sh -c 'mount --bind ../passwd /etc/passwd && python3 ../internet.py ../script'");
  }
};

TEST_F(LivedIn, ADayGoesAsItDoesWithoutTheSandbox) {
  REQUIRE(ordinary_user());
  ASSERT_WORKS("cd ..; mkdir saved; cp -a home forge disk saved");
  const std::string bare = work_for_a_day("");
  std::string_view rest = bare;
  for (const DaysCommand& step : kDay) {
    const std::string_view said = rest.substr(0, rest.find("----\n"));
    EXPECT_NE(said.find(step.says), std::string::npos) << step.command << '\n' << said;
    rest.remove_prefix(std::min(rest.size(), said.size() + 5));
  }
  ASSERT_WORKS("cd ..; rm -rf home forge disk; mv saved/* .");

  std::string inside;
  std::string messages;
  const std::string whole = work_for_a_day("sbx --profile claude --profile ssh");
  for (std::string_view line : split(whole, "\n", true))
    (take_prefix(line, "sbx-launch: warning: ") ? messages : inside).append(line).append(1, '\n');
  // The intended differences.
  EXPECT_EQ(replace_all(replace_all(messages, top_.at("home/code/shop") + '/', ""), top_.path(), ""),
            "the sandbox has added the remote upstream (https://a.public.test/shop) to .git/config\n"
            "the sandbox has added the submodule icons (forge:/forge/icons) to .git/config\n"
            "the changes to these git settings held only inside, and .git/config does not get them: core.hookspath\n");
  EXPECT_EQ(trim(inside), trim(replace_all(bare, "core.hookspath=.husky/_\n", "")));
  EXPECT_FALSE(exists("../disk/cache/new"));
}

TEST_F(LivedIn, NoSecretCanBeFound) {
  const auto found_under = [&](std::string_view sandbox) {
    return output_of(text_of(
        ". ../variables; cd ~/code/shop/packages/web; {} sh -c 'env; grep -Rsa -e {} -e OPENSSH.PRIVATE $TOP /etc "
        "--exclude=variables' | grep -ao -e '[a-z]*-*{}' -e OPENSSH.PRIVATE "
        "| sort -u | xargs",
        sandbox, kMarker, kMarker));
  };
  EXPECT_GE(split(found_under(""), " ").size(), 6U) << "the marker, four logins and a private key";
  EXPECT_EQ(found_under("sbx --profile agent --profile ssh"), "");
  for (const char* agent : {"claude", "codex", "gemini", "opencode"})
    EXPECT_EQ(found_under(text_of("sbx --profile {} --profile ssh", agent)), text_of("{}-{}", agent, kMarker));
  EXPECT_EQ(found_under("sbx --profile claude --cow ~/code/shop"), text_of("claude-{}", kMarker));
  EXPECT_EQ(found_under("sbx --profile untrusted"), "");
}

}  // namespace
}  // namespace sbx::testing
