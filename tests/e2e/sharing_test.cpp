// `filter` and `share`: what a sandbox gets in the place of a file, and what goes back to the host.
#include "support/end_to_end.hpp"

namespace sbx::testing {
namespace {

class Sharing : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(namespaces() + landlock());
    set("SBX", "sbx --profile claude");
    set("LOGIN", write("../home/.claude/.credentials.json", R"({"token":1})", 0600));
    set("TALKS", top_.at("home/.claude/projects") + '/' + output_of("pwd | tr -c 'a-zA-Z0-9\\n' -"));
    // Waits until a file has a word.
    write("await", "n=0; until grep -qs \"$1\" \"$2\"; do sleep 0.05; [ $((n += 1)) -lt 600 ] || exit 1; done");
  }

  // The way that agents write their files.
  static std::string renew(int token) {
    return text_of(R"(echo {{\"token\":{}}} >$LOGIN.new; mv $LOGIN.new $LOGIN)", token);
  }
};

TEST_F(Sharing, ALoginGoesBothWaysAndKeepsItsMode) {
  EXPECT_WARNS("$SBX sh -c '" + renew(2) + "'; cat $LOGIN; stat -c %a $LOGIN", "{\"token\":2}\n600",
               "renewed the login");
  EXPECT_PRINTS(renew(3) + "; $SBX cat $LOGIN; sbx changes list", R"({"token":3})");
}

TEST_F(Sharing, TwoRunningSandboxesAndTheHostKeepOneLogin) {
  write("one", "sh await up two.log; " + renew(2) + "; sh await 4 $LOGIN");
  write("two", "echo up >two.log; sh await 2 $LOGIN; " + renew(3) + "; sh await 4 $LOGIN");
  EXPECT_PRINTS("$SBX sh -e one & a=$!; $SBX sh -e two & b=$!; sh await 3 $LOGIN; " + renew(4) +
                    "; wait $a && wait $b && cat $LOGIN",
                R"({"token":4})");
}

TEST_F(Sharing, OnlyARegularLoginFileGoesBack) {
  for (const char* change : {"ln -sf $KEY $LOGIN", "rm $LOGIN", "rm $LOGIN; mkfifo $LOGIN", "echo text >$LOGIN",
                             "echo {} >$LOGIN", "rm -r ~/.claude; ln -s $TOP/vault ~/.claude"}) {
    EXPECT_WARNS(text_of("$SBX sh -c '{}'; cat $LOGIN; ls ../vault", change), "{\"token\":1}key", "stays as it is");
    ASSERT_WORKS("sbx changes discard --overlay ~");
  }
}

TEST_F(Sharing, AChangeOfAccountIsReportedAndTheOldLoginKept) {
  write("../home/.claude.json", R"({"oauthAccount": {"accountUuid": "mine"}})");
  EXPECT_WARNS("$SBX sh -c 'sed -i s/mine/theirs/ ~/.claude.json; " + renew(2) +
                   "'; cat $(find ~/.local/state -name '.credentials.json*' -path '*set-aside*')",
               R"({"token":1})", "another account");
}

TEST_F(Sharing, ALoginThatAnOverlayHoldsNeverOverwritesTheHosts) {
  ASSERT_WORKS("sbx --overlay-home sh -c '" + renew(2) + "'");
  EXPECT_WARNS("$SBX cat $LOGIN; cat $LOGIN", R"({"token":1}{"token":1})", "set-aside");
}

TEST_F(Sharing, ALoginThatAnOverlayHoldsDoesNotUndoALogout) {
  ASSERT_WORKS("sbx --overlay-home sh -c '" + renew(2) + "'; rm $LOGIN");
  EXPECT_WARNS("$SBX cat $LOGIN; ls -A ~/.claude", R"({"token":2})", "the host has no login");
  EXPECT_WARNS("$SBX sh -c '" + renew(3) + "'; cat $LOGIN", R"({"token":3})", "has logged in");
}

TEST_F(Sharing, ALoginThatCannotBeWrittenToTheHostIsNamed) {
  const std::string messages = sh("mkdir $LOGIN.sbx-new; $SBX sh -c '" + renew(2) + "'").err;
  EXPECT_NE(messages.find("the newer one is"), std::string::npos) << messages;
  EXPECT_EQ(messages.find("renewed"), std::string::npos) << messages;
}

TEST_F(Sharing, NoProfileShowsWhatTheUserHasHidden) {
  write("../home/.npmrc", "a=1\n");
  write("../home/.claude.json", "{}");
  write("p.json", R"({"hide": ["~/.npmrc", "~/.claude/.credentials.json"]})");
  EXPECT_PRINTS("sbx --policy p.json --profile claude sh -c 'cat ~/.npmrc $LOGIN ~/.claude.json; true'", "{}");
  EXPECT_PRINTS("sbx --profile logins --profile claude sh -c 'cat ~/.claude.json $LOGIN ~/.npmrc; true'", "a=1");
}

TEST_F(Sharing, OnlyAGrantOfAnAgentsOwnDirectoryShowsItsRealFiles) {
  write("../home/.local/share/opencode/auth.json", "real");
  const std::string reading = " sh -c 'cat ~/.local/share/opencode/auth.json; true'";
  EXPECT_PRINTS("sbx --profile agent --ro ~/.local" + reading, "");
  EXPECT_PRINTS("sbx --profile agent --ro ~/.local/share/opencode" + reading, "real");
}

TEST_F(Sharing, RefusedLinesStayOnTheirSideAndOnlyWhatBeganInsideComesBack) {
  set("TALKS", top_.at("home/.codex/sessions"));
  write("../home/.codex/sessions/other.jsonl", text_of("1\n{}\n", kSecret));
  write("lines", "1\n{\"sandbox_policy\": 0}\n[\"sandbox\\u005fpolicy\"]\n\"say \\\"sandbox_policy\\\"\"\ntorn");
  EXPECT_PRINTS(
      "sbx --profile codex sh -c 'mkdir -p $TALKS; cp lines $TALKS/a.jsonl; echo 1 | tee $TALKS/b.jsonl "
      ">$TALKS/other.jsonl'; cat $TALKS/a.jsonl",
      R"(1
"say \"sandbox_policy\"")");
  EXPECT_PRINTS(
      "sleep 0.02; echo 2 | tee -a $TALKS/b.jsonl >>$TALKS/other.jsonl; "
      "sbx --profile codex sh -c 'echo 3 >>$TALKS/b.jsonl; cat $TALKS/other.jsonl'; cat $TALKS/b.jsonl",
      "1\n1\n2\n3");
}

TEST_F(Sharing, ALoginThatWouldBeObeyedStaysInside) {
  set("LOGIN", write("../home/.local/share/opencode/auth.json", "{}"));
  write("new", R"({"https://a.test": {"type": "wellknown"}})");
  EXPECT_WARNS("sbx --profile opencode cp new $LOGIN; cat $LOGIN", "{}", "wellknown");
}

TEST_F(Sharing, TranscriptsGoBackAndNothingThatIsObeyed) {
  ASSERT_WORKS("mkdir -p $TALKS; echo host >$TALKS/a.jsonl");
  EXPECT_PRINTS(
      "$SBX sh -ec 'cd $TALKS; echo more >>a.jsonl; echo new >b.jsonl; ln -s $KEY c.jsonl; mkdir memory; "
      "echo obey | tee memory/MEMORY.md ../../settings.json ../../CLAUDE.md >&2'; cat $TALKS/*; ls ~/.claude",
      "host\nmore\nnew\nprojects");
  EXPECT_PRINTS("echo later >>$TALKS/b.jsonl; $SBX cat $TALKS/b.jsonl $TALKS/memory/MEMORY.md", "new\nlater\nobey");
  EXPECT_WARNS("$SBX sh -c 'echo forged >$TALKS/a.jsonl'; cat $TALKS/a.jsonl", "host\nmore", "a.jsonl",
               "keeps its own");
}

TEST_F(Sharing, OtherProjectsTranscriptsStayHiddenEvenIfTheyAppearLater) {
  write("../home/.claude/projects/-old/a.jsonl", kSecret);
  write("inside",
        "echo up >log; sh await go log; sh await projects/-new /proc/self/mountinfo; cat ~/.claude/projects/*/*; true");
  EXPECT_PRINTS(
      "$SBX sh inside & sh await up log; cp -r ~/.claude/projects/-old ~/.claude/projects/-new; echo go >log; wait $!",
      "");
}

TEST_F(Sharing, AnotherAgentKeepsALoginOfItsOwn) {
  EXPECT_PRINTS("S='sbx --profile agent'; $S sh -c 'cat $LOGIN; " + renew(2) + "'; $S cat $LOGIN; cat $LOGIN",
                "{\"token\":2}\n{\"token\":1}");
}

TEST_F(Sharing, TheAgentsDirectoryCanBeMoved) {
  write("../moved/.credentials.json", R"({"token":5})");
  write("../moved/history.jsonl", kSecret);
  write("../home/.claude/.credentials.json", kSecret);
  set("CLAUDE_CONFIG_DIR", top_.at("moved"));
  EXPECT_PRINTS("$SBX sh -c 'cat $LOGIN ../moved/*; LOGIN=../moved/.credentials.json; cat $LOGIN; " + renew(6) +
                    "'; cat ../moved/.credentials.json",
                R"({"token":5}{"token":6})");
}

TEST_F(Sharing, ABoxSharesNothing) {
  ASSERT_WORKS("sbx box create b");
  EXPECT_PRINTS("sbx box run 'cat $LOGIN; mkdir ~/.claude; " + renew(2) + "'; cat $LOGIN", R"({"token":1})");
}

TEST_F(Sharing, AFilteredFileFollowsTheHostAndKeepsWhatWasSetInside) {
  write("../home/.npmrc", text_of("a=1\n//r.test/:_authToken={}\n", kSecret));
  EXPECT_PRINTS(
      "$SBX sh -c 'echo b=2 >>~/.npmrc'; echo ignore-scripts=true >>~/.npmrc; $SBX sort ~/.npmrc; wc -l <~/.npmrc",
      "a=1\nb=2\nignore-scripts=true\n3");
  // The token would be lost.
  EXPECT_REFUSES("sbx changes apply ~/.npmrc", ".npmrc", "without its secrets", "--force");
}

TEST_F(Sharing, WhatAnEarlierRunCopiedIsFilteredToo) {
  write("../home/.npmrc", text_of("_auth={}\n", kSecret));
  write("../home/.claude/history.jsonl", kSecret);
  ASSERT_WORKS("sbx --overlay-home sh -c 'echo a=1 | tee -a ~/.npmrc ~/.claude/history.jsonl'");
  EXPECT_WARNS("$SBX sh -c 'cat ~/.npmrc ~/.claude/history.jsonl; true'", "a=1", "set-aside");
}

TEST_F(Sharing, AFileThatCannotBeShownSafelyIsHiddenWithAWarning) {
  write("../home/.ssh/id", text_of(R"({{"a": "{}"}})", kSecret));
  for (const char* setup : {"head -c -1 ~/.ssh/id >$F", "ln -s .claude.json $F", "ln -s .ssh/id $F", "mkfifo $F"}) {
    EXPECT_WARNS(text_of("export F=~/.claude.json; rm -f $F; {}; $SBX sh -c 'cat $F; echo ran'", setup), "ran",
                 ".claude.json is hidden");
  }
}

TEST_F(Sharing, AProjectsFileCanBeFiltered) {
  write(".env", text_of("PORT=80\nDB_PASSWORD={}\n", kSecret));
  write("p.json", R"({"extends": "claude", "filter": {".env": {"format": "ini", "drop": "*password"}}})");
  EXPECT_DENIED("sbx --policy p.json cat .env; sbx --policy p.json probe write .env", "PORT=80\nEROFS");
  EXPECT_PRINTS("sbx describe p.json | grep -o db_password", "db_password");
}

TEST_F(Sharing, AFilterCoversEachOfABoxsProjects) {
  write("../other/.env", text_of("PORT=80\nDB_PASSWORD={}\n", kSecret));
  write("p.json", R"({"filter": {".env": {"format": "ini", "drop": "*password"}}})");
  EXPECT_PRINTS("sbx box create b --policy p.json >&2; sbx box add ../other >&2; sbx box run 'cat $TOP/other/.env'",
                "PORT=80");
}

TEST_F(Sharing, BadRulesAreRefused) {
  const auto launch_with = [&](const char* members) {
    write("p.json", text_of("{{{}}}", members));
    return std::string("sbx --policy p.json true");
  };
  EXPECT_REFUSES(launch_with(R"("share": {"~/a": "login"})"), "p.json:1", "overlay home");
  EXPECT_REFUSES(launch_with(R"("share": {"~/a": "logn"})"), "login");
  EXPECT_REFUSES(launch_with(R"("share": {"~/*.json": "login"})"), "one file");
  EXPECT_REFUSES(launch_with(R"("filter": {"~/a": {}})"), "format");
  EXPECT_REFUSES(launch_with(R"("project": ".", "git_config": "private")"), "private_root");
  EXPECT_REFUSES(launch_with(R"("follow": {"link": "~/a"})"), "links");
}

TEST_F(Sharing, WorkThatOnlyTheOverlayHasIsNamedOnce) {
  EXPECT_WARNS("$SBX mkdir -p ~/beside/src ~/.tool ~/go", "", "has " + top_.at("home/beside") + ';', "changes apply");
  EXPECT_EQ(sh("sleep 0.02; $SBX true").err, "");
  EXPECT_PRINTS("sbx changes apply ~/beside; ls ~/beside", "src");
}

}  // namespace
}  // namespace sbx::testing
