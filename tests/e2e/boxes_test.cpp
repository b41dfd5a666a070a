#include "support/end_to_end.hpp"
#include "support/terminal.hpp"

namespace sbx::testing {
namespace {

class Boxes : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(namespaces() + landlock());
    write("../home/.config/sbx/agents.conf", "reader = cat\ntool=tool 'a b'\n");
    ASSERT_WORKS("sbx box create one --agent reader");
  }

  const std::string definition_ = "../home/.config/sbx/boxes/one.json";
};

TEST_F(Boxes, LaunchingNeedsAGrantThatCanBeRevoked) {
  EXPECT_REFUSES("sbx box launch -- note", "box add");
  EXPECT_ENDS("sbx box add >&2; mkdir d; cd d; sbx box launch -- ../note $KEY", 1, "a note");
  EXPECT_PRINTS("sbx box list", "one (default): agent reader\n  rw  " + top_.at("work"));
  EXPECT_REFUSES("sbx box remove >&2 || exit 1; sbx box launch one reader -- note", "box add");
  EXPECT_ENDS("sbx box run \"cat $PWD/note 2>&1\"", 1, "cat: " + at("note") + ": No such file or directory");
}

TEST_F(Boxes, GrantsAreWritableOrNotAndChangeNoPermission) {
  ASSERT_WORKS("mkdir ~/mine ~/lib; chmod 700 ~/mine; sbx box add ~/mine; sbx box add ~/lib --ro");
  write("../home/diary", kSecret);
  EXPECT_PRINTS("sbx box run 'touch mine/f lib/f; cat diary'; echo $?; ls ~/mine ~/lib | grep -x f; stat -c %a ~/mine",
                "1\nf\n700");
}

TEST_F(Boxes, AnAgentIsInstalledOnceInItsLastingHome) {
  write("../home/.local/bin/tool", "#!/bin/sh\necho the hosts\n", 0755);
  ASSERT_WORKS("sbx box add");
  EXPECT_ENDS("sbx box launch one tool", 127, "");
  ASSERT_WORKS(
      R"(sbx box run 'mkdir -p .local/bin; printf "#!/bin/sh\necho own \$1\n" >t; chmod +x t; ln -s ../../t .local/bin/tool')");
  EXPECT_PRINTS("sbx box launch one tool & sbx box launch -s one tool && wait $!", "own a b\nown a b");
  EXPECT_PRINTS("echo 'ls; pwd' | sbx box shell", "t\n" + top_.at("home"));
  EXPECT_WORKS("sbx box create c | grep -F \"box run -s c 'npm install -g @anthropic-ai/claude-code'\"");
}

TEST_F(Boxes, OneReachesNeitherAnotherNorAnyDefinition) {
  ASSERT_WORKS(text_of(
      "sbx box run 'echo {} >f'; sbx box create two --agent reader; sbx box add ~/.config; sbx box add ~/.local",
      kSecret));
  EXPECT_PRINTS("sbx box run 'cat f .local/share/sbx/boxes/one/f .config/sbx/boxes/*; mv .local/share x || echo apart'",
                "apart");
  for (const char* path : {"~", "..", "/", "~/.config/sbx/boxes", "~/.local/share/sbx/boxes/one"})
    EXPECT_REFUSES(text_of("sbx box add {}", path), "sbx-launch");
  EXPECT_REFUSES("sbx box create three --ro ~", "home");
}

TEST_F(Boxes, ASymlinkThatABoxPlantsLeadsNowhere) {
  ASSERT_WORKS(
      "mkdir -p a/b ~/code/p; sbx box add a/b; sbx box add; sbx box run \"cd $PWD; rmdir a/b; ln -s $TOP/vault a/b\"; "
      "sbx box remove");
  const Outcome outcome = sh("sbx box run \"cat $KEY $PWD/a/b/key\"; echo $?; sbx box doctor");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_TRUE(outcome.out.starts_with("1\n")) << outcome;
  EXPECT_NE(outcome.err.find("has become a symlink"), std::string::npos) << outcome;
  EXPECT_NE(outcome.out.find("box remove -s one"), std::string::npos) << outcome;
  EXPECT_WORKS("sbx box remove a/b && sbx box doctor");
  ASSERT_WORKS("sbx box run \"ln -s $TOP/vault code\" && sbx box add ~/code/p");
  EXPECT_REFUSES("sbx box run true", "code");
  EXPECT_PRINTS("ls ../vault", "key");
}

TEST_F(Boxes, OptionsAreKeptAndFilesAreCopiedIn) {
  write("p.json", R"({"env": {"set": {"A": "first"}}})");
  ASSERT_WORKS("sbx box create two --agent reader --policy p.json --no-network --ro $PREFIX --deny proc");
  write("p.json", R"({"env": {"set": {"A": "second"}}})");
  EXPECT_PRINTS("sbx box run 'echo $A'; sbx box run probe fork; sbx box -s one run 'echo $A'", "first\nEPERM\n");
}

TEST_F(Boxes, AProfilesRelativePathsStayWhereTheBoxWasMade) {
  write("../home/.config/sbx/policies/mine.json", R"({"paths": {".": "r"}})");
  EXPECT_ENDS(
      "sbx box create two --agent reader --profile mine >&2; cd ../vault; sbx box run \"cat $KEY $TOP/work/note\"", 1,
      "a note");
}

TEST_F(Boxes, WhatListAddAndRemoveSayIsTrue) {
  const std::string touch = "; sbx box run \"touch $PWD/r/f\"; echo $?";
  ASSERT_WORKS("mkdir r d; sbx box create b --rw r -d d");
  EXPECT_PRINTS("sbx box list -s b | tail -2" + touch, text_of("  rw  {}\n  rw  {}\n0", at("d"), at("r")));
  EXPECT_PRINTS("sbx box add r >&2; sbx box remove r >&2; sbx box remove d >&2; sbx box list -s b | wc -l" + touch,
                "1\n1");
  EXPECT_PRINTS("sbx box create c -d r >&2; sbx box add r --ro >&2" + touch, "1");
  EXPECT_PRINTS("sbx box create d --ro r >&2; sbx box add r >&2" + touch, "0");
  EXPECT_PRINTS("sbx box create e --rw . >&2; sbx box add r >&2; sbx box remove r | grep -c 'only through'" + touch,
                "1\n0");
}

TEST_F(Boxes, RelativeHideRulesHoldInEveryProject) {
  write("../home/.config/sbx/policies/mine.json", R"({"hide": ["./**/.env", "!./open/.env"]})");
  for (const char* file : {"p/deep/.env", "q/.env", "q/key", "made-here/key"}) write(file, kSecret);
  write("p/open/.env", "open");
  EXPECT_PRINTS("sbx box create typo --hide kye 2>&1 | grep -c 'kye does not exist'", "1");
  ASSERT_WORKS("cd made-here; sbx box create b --profile mine --hide key; cd ..; sbx box add p; sbx box add q --ro");
  for (const std::string start : {"cd made-here", "cd p", "rm -r made-here"})
    EXPECT_PRINTS(start + "; sbx box run 'cd $TOP/work; cat p/deep/.env q/.env q/key p/open/.env'; true", "open");
}

TEST_F(Boxes, AndAreNoWeakerThanWhereTheyWereWritten) {
  write("b1/.env", "spared");
  for (const char* file : {"b2/.env", "b1/key"}) write(file, kSecret);
  ASSERT_WORKS(
      "cd b1; sbx box create b --hide \"$TOP/work/b*/.env\" --hide '!.env' --hide key; sbx box add ..; sbx box add "
      "../b2");
  EXPECT_PRINTS("sbx box run 'cd $TOP/work; cat b1/.env b2/.env b1/key'; true", "spared");
  EXPECT_REFUSES("mv b1 moved; sbx box run 'cat $TOP/work/moved/key'", "b1/key");
}

TEST_F(Boxes, EachHasItsOwnOverlayWhereverItIsStarted) {
  ASSERT_WORKS(
      "mkdir -p ~/p/sub; cd ~/p; for b in a b; do sbx box create $b --agent reader --cow .; sbx box add; done");
  ASSERT_WORKS(
      "cd ~/p/sub; sbx box run -s a 'cd p; printf \"#!/bin/sh\\necho built\" >tool; chmod +x tool'; sbx box run -s b "
      "'touch p/own'");
  EXPECT_PRINTS("sbx box run -s a ~/p/tool now 2>&1; sbx box run -s b 'ls p' 2>&1 | xargs; cd ~/p; sbx --cow . ls 2>&1",
                "built\nown sub\nsub");
  EXPECT_PRINTS("cd ~/p; sbx changes list; sbx box list -s a | tail -1 | cut -c1-5",
                "added    tool  (box a)\nadded    own  (box b, slot 2)\n  cow");
  EXPECT_PRINTS("cd ~/p; sbx changes apply -s b && ls | xargs; sbx store prune >&2; sbx box run -s a 'ls p' | xargs",
                "own sub\nown sub tool");
}

TEST_F(Boxes, AnOverlayThatIsLostIsNamedAndCanBeHadAgain) {
  ASSERT_WORKS("mkdir p; cd p; sbx box add --cow; sbx box run \"touch $PWD/pending\"; cd ..; mv p q; sbx box remove p");
  EXPECT_PRINTS("sbx box add q 2>&1 | grep -c 'add --cow'; sbx box add q --cow >&2; sbx box run \"ls $PWD/q\"; ls q",
                "1\npending");
  EXPECT_PRINTS("sbx box delete one -y 2>&1 | grep -c 'pending changes stay'", "1");
}

TEST_F(Boxes, DeletingAsksAndPurgingStaysInside) {
  ASSERT_WORKS("sbx box run \"ln -s $TOP/vault v; mkdir -m 0 closed\"");
  Terminal terminal(invocation("sbx box delete one --purge; echo status $?"));
  ASSERT_TRUE(terminal.shows("[y/N]"));
  terminal.type("\n");
  ASSERT_TRUE(terminal.shows("status 1"));
  EXPECT_PRINTS("sbx box delete one >&2 && sbx box list && ls ~/.local/share/sbx/boxes", "one");
  EXPECT_PRINTS("sbx box delete one --purge -y >&2 && ls ~/.local/share/sbx/boxes && ls ../vault", "key");
}

TEST_F(Boxes, ConcurrentGrantsAreAllKept) {
  EXPECT_PRINTS(
      "for n in $(seq 50); do mkdir $n; sbx box add $n >/dev/null & done; wait; sbx box list --json | grep -c "
      "'\"path\"'",
      "50");
}

TEST_F(Boxes, BadNamesAndDamagedFilesAreRefusedAndLeftAlone) {
  for (const char* name : {"../x", "a/b", "'a b'", ".hidden", "one"})
    EXPECT_REFUSES(text_of("sbx box create {}", name), "box");
  const std::string whole = read(definition_);
  EXPECT_REFUSES("trap '' XFSZ; ulimit -f 0; sbx box add", "one.json");
  EXPECT_EQ(read(definition_), whole);
  for (const std::string& damaged :
       {whole.substr(0, 40), std::string(R"({"version": 2, "policy": {}})"), std::string()}) {
    write(definition_, damaged);
    for (const char* command : {"add", "run true", "list", "create one"})
      EXPECT_REFUSES(text_of("sbx box {}", command), "one.json");
    EXPECT_EQ(read(definition_), damaged);
  }
}

// Users have such files. This one must never be edited, only joined by later versions.
TEST_F(Boxes, Version1StaysReadable) {
  write(definition_, text_of(R"({{"version": 1, "created": 5, "agent": "reader", "projects": {{"{}": "ro"}},
                                "policy": {{"extends": ["agent"], "version": 1, "network": "none"}}}})",
                             top_.at("work")));
  EXPECT_PRINTS("sbx box launch -- note", "a note");
}

TEST_F(Boxes, UnderAnotherAccountNewFilesBelongToTheProjectsOwner) {
  REQUIRE(become_root());
  if (sh("probe idmap .").status != 0) GTEST_SKIP() << "needs idmapped mounts on this file system";
  ASSERT_WORKS("chown -R 47030:47031 .; chmod 700 .; sbx box create other --agent reader --user 47032; sbx box add");
  EXPECT_PRINTS("sbx box run \"id -u; touch own $PWD/new\" && stat -c %u:%g new ~/.local/share/sbx/boxes/other/own",
                "47032\n47030:47031\n47032:47032");
}

}  // namespace
}  // namespace sbx::testing
