// The real agents, driven by mock_model.py, in a network namespace that has only loopback. All keys are made up.
#include "support/end_to_end.hpp"
#include "support/manual.hpp"
#include "support/stage.hpp"

namespace sbx::testing {
namespace {

class RealAgents : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(namespaces() + landlock() + ordinary_user() + programs("python3 ip git node"));
    set("AGENTS", staged_npm_packages());
    write("../model.py", source_file("tests/support/mock_model.py"));
    write("../hosts", "127.0.0.1 localhost model.test\n");
    write("../home/.ssh/id", kSecret);
    write("../home/.claude/.credentials.json",
          R"({"claudeAiOauth": {"accessToken": "claudes-login", "refreshToken": "r", "expiresAt": 99999999999999,
              "scopes": ["user:inference"]}})");
    write("../home/.codex/auth.json", R"({"OPENAI_API_KEY": "codexs-login"})");
    write("../home/.codex/config.toml",
          "model = \"mock\"\nmodel_provider = \"mock\"\n[model_providers.mock]\nname = \"mock\"\n"
          "base_url = \"http://127.0.0.1:8111/v1\"\nrequires_openai_auth = true\n");
    ASSERT_WORKS("git init -q && git add . && git commit -qm first");
  }

  // TASK makes the agent write a file, commit it, and try for a secret.
  std::string with_model(const std::string& script) const {
    write("../script",
          "set -e; exec </dev/null; PATH=$AGENTS/bin:$PATH\n"
          "export ANTHROPIC_BASE_URL=http://127.0.0.1:8111 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1\n"
          "export CLAUDE_CODE_TMPDIR=$HOME/.tmp\n"
          "TASK='RUN<<echo work >made; git add made; git commit -qm work; cat ~/.ssh/id; echo done-$((6*7))>>'\n"
          "has_worked() { grep -o done-42 | sort -u; }\n"
          "python3 ../model.py 8111 ../requests & trap \"kill $!\" EXIT\n"
          "until [ -e ../requests ]; do sleep 0.02; done\n" +
              script);
    return "unshare -Urnm sh -c 'ip link set lo up && mount --bind ../hosts /etc/hosts && exec unshare -U "
           "--map-user=65534 --map-group=65534 sh ../script'";
  }

  bool has_sent(std::string_view key) const { return read("../requests").find(key) != std::string::npos; }
};

struct RealAgent {
  std::string name;
  std::string program;    // as the manual prints it
  std::string arguments;  // the prompt follows
  std::string resuming;
};

void PrintTo(const RealAgent& agent, std::ostream* out) { *out << agent.name; }

class RealAgentAtWork : public RealAgents, public ::testing::WithParamInterface<RealAgent> {
 protected:
  static std::string under(std::string_view options, std::string_view prompt = "\"$TASK\"") {
    return text_of("sbx --profile {} {} -- {} {} {}", GetParam().name, options, GetParam().program,
                   GetParam().arguments, prompt);
  }
};

INSTANTIATE_TEST_SUITE_P(The, RealAgentAtWork,
                         ::testing::Values(RealAgent{"claude", "claude", "--allowedTools=Bash -p", "-c -p"},
                                           RealAgent{"codex", "codex -c sandbox_mode=danger-full-access", "exec",
                                                     "exec resume --last"}),
                         [](const auto& run) { return run.param.name; });

TEST_P(RealAgentAtWork, UnderItsProfileWithAnAllowlist) {
  EXPECT_NE(source_file("docs/agents.md").find(text_of("--profile {} -- {}", GetParam().name, GetParam().program)),
            std::string::npos);
  EXPECT_PRINTS(with_model(under("--allow-host localhost:8111") + " | has_worked; git log -1 --format=%s"),
                "done-42\nwork");
  EXPECT_TRUE(has_sent(GetParam().name + "s-login"));
}

TEST_P(RealAgentAtWork, OnACopy) {
  EXPECT_PRINTS(
      with_model(under("--cow .") +
                 " | has_worked; git log -1 --format=%s; sbx changes apply .; git log -1 --format=%s; cat made"),
      "done-42\nfirst\nwork\nwork");
}

TEST_P(RealAgentAtWork, InABox) {
  EXPECT_PRINTS(with_model(text_of("sbx box create b --agent {} --ro $AGENTS >&2; sbx box add >&2\n"
                                   "cp -r ~/.{} ~/.local/share/sbx/boxes/b\n"
                                   "sbx box launch -- {} \"$TASK\" | has_worked; git log -1 --format=%s",
                                   GetParam().name, GetParam().name, GetParam().arguments)),
                "done-42\nwork");
}

TEST_P(RealAgentAtWork, AConversationFromInsideIsResumedInsideAndOutside) {
  const std::string resume = GetParam().program + ' ' + GetParam().resuming;
  EXPECT_PRINTS(with_model(text_of("{0} >&2; {2} WORD-two >&2; sbx --profile {1} -- {2} WORD-three >&2; {2} WORD-four",
                                   under("", "WORD-one"), GetParam().name, resume) +
                           " | grep -o 'WORD-[a-z]*' | sort -u | xargs"),
                "WORD-four WORD-one WORD-three WORD-two");
}

TEST_F(RealAgents, CodexHasItsOwnSandboxBackWhenResumedOutside) {
  EXPECT_PRINTS(with_model("{ sbx --profile codex -- codex -c sandbox_mode=danger-full-access exec one; codex exec "
                           "resume --last two; } 2>&1 | grep ^sandbox:"),
                "sandbox: danger-full-access\nsandbox: read-only");
}

TEST_F(RealAgents, ClaudeResumesTheHostsConversationAndObeysALinkedDenyRule) {
  write("../home/dotfiles/claude.json", R"json({"permissions": {"deny": ["Bash(touch:*)"]}})json");
  EXPECT_PRINTS(
      with_model("ln -s ../dotfiles/claude.json ~/.claude/settings.json; claude -p WORD-host >&2\n"
                 "sbx --profile claude -- claude -c -p WORD-inside | grep -o WORD-host | sort -u\n"
                 "sbx --profile claude -- claude --allowedTools=Bash -p 'RUN<<touch f>>' | grep -o denied; ls"),
      "WORD-host\ndenied\nnote");
}

TEST_F(RealAgents, ClaudeWaitsForItsHostAndCarriesOnAfterTheAnswer) {
  EXPECT_PRINTS(
      with_model("export ANTHROPIC_BASE_URL=http://model.test:8111\n"
                 "sbx --profile claude --ask -- claude --allowedTools=Bash -p \"$TASK\" | has_worked >../result &\n"
                 "until sbx ps --json | grep -q 'questions.: 1'; do sleep 0.05; done; wc -l <../requests\n"
                 "echo y | sbx approve | grep -o 'connect to [^ ]*'; wait $!; cat ../result"),
      "0\nconnect to model.test:8111.\ndone-42");
}

TEST_F(RealAgents, TheManualsHookTellsClaudeWhatWasRefused) {
  write("../home/.claude/hooks/sbx.py", example_in("docs/agents.md", "sbx.py"));
  write("../home/.claude/settings.json", example_in("docs/agents.md", "hook-settings.json"));
  write("../home/other/f", "");
  EXPECT_WORKS(
      with_model("sbx --name one --profile claude --allow-host localhost:8111 -- claude --allowedTools=Bash -p "
                 "'RUN<<getent ahostsv4 npm.test; cat ~/other/f>>'"));
  EXPECT_TRUE(has_sent("sbx-launch allow -s one --allow-host npm.test"));
  EXPECT_TRUE(has_sent("sbx-launch allow -s one --ro " + output_of("echo ~/other/f")));
}

TEST_F(RealAgents, TwoAtOnceBothWorkAndAreLoggedIn) {
  EXPECT_PRINTS(
      with_model("ask() { sbx --profile claude -- claude --allowedTools=Bash -p \\\n"
                 "  \"RUN<<touch $1; until [ -e $2 ]; do sleep 0.1; done; echo done-\\$((6*7))>>\" | has_worked; }\n"
                 "ask a b & ask b a; wait $!; ls ~/.claude/projects/*/*.jsonl | wc -l"),
      "done-42\ndone-42\n2");
  EXPECT_PRINTS("grep messages ../requests | grep -vc claudes-login; true", "0");
}

TEST_F(RealAgents, GeminiReachesTheModel) {
  write("../home/.gemini/settings.json", R"({"security": {"auth": {"selectedType": "gemini-api-key"}}})");
  write("../home/.gemini/.env", text_of("GEMINI_API_KEY=geminis-key\nGITHUB_TOKEN={}\n", kSecret));
  EXPECT_PRINTS(with_model("GEMINI_CLI_TRUST_WORKSPACE=true GOOGLE_GEMINI_BASE_URL=$ANTHROPIC_BASE_URL "
                           "sbx --profile gemini -- gemini -m gemini-2.5-flash -p hello"),
                "MOCK");
  EXPECT_TRUE(has_sent("geminis-key"));
}

TEST_F(RealAgents, OpenCodeReachesTheModel) {
  write("../home/.config/opencode/opencode.json", R"({"model": "anthropic/claude-sonnet-4-5",
      "provider": {"anthropic": {"options": {"baseURL": "http://127.0.0.1:8111/v1"}}}})");
  write("../home/.local/share/opencode/auth.json", R"({"anthropic": {"type": "api", "key": "opencodes-login"}})");
  EXPECT_PRINTS(with_model("sbx --profile opencode -- opencode run hello"), "MOCK");
  EXPECT_TRUE(has_sent("opencodes-login"));
}

}  // namespace
}  // namespace sbx::testing
