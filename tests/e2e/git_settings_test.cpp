// A repository under the agents' profiles: it is found, git works, and the host's git stays safe.
#include "support/repository.hpp"

namespace sbx::testing {
namespace {

class AgentsGit : public InRepository {
 protected:
  AgentsGit() { set("SBX", "sbx --profile claude"); }
};

TEST_F(AgentsGit, FromASubdirectoryTheRestIsReadOnly) {
  EXPECT_PRINTS("cd src; $SBX sh -c 'touch b; git add b; git commit -qm second; cat ../note'; git log -1 --format=%s",
                "a note\nsecond");
  EXPECT_DENIED("cd src; $SBX probe write ../note; $SBX probe create ../.git/hooks/h", "EROFS\nEROFS");
  for (const char* options : {"--profile claude --project-only", "--profile untrusted"})
    EXPECT_DENIED(text_of("cd src; sbx {} probe read ../note", options), "ENOENT");
}

TEST_F(AgentsGit, RelativeHideRulesCoverTheWholeWorkTree) {
  for (const char* name : {".env", "src/.env", "other/.env"}) write(name, kSecret);
  EXPECT_PRINTS("cd src; $SBX --hide './**/.env' sh -c 'cat .env ../.env ../other/.env; cat ../note'", "a note");
}

TEST_F(AgentsGit, RelativeFiltersCoverTheWholeWorkTree) {
  for (const char* name : {".env", "src/.env", "other/.env"}) write(name, text_of("A=1\nKEY={}\n", kSecret));
  for (const auto& [pattern, files] : {std::pair{".env", ".env ../.env"}, {"./**/.env", "../other/.env .env"}}) {
    write("../p.json",
          text_of(R"({{"extends": "claude", "filter": {{"{}": {{"format": "ini", "drop": "key"}}}}}})", pattern));
    EXPECT_PRINTS(text_of("cd src; sbx --policy ../../p.json cat {}", files), "A=1\nA=1");
  }
}

TEST_F(AgentsGit, OtherWorktreesAreNeitherPrunedNorShownNorRedirected) {
  on_host("git worktree add -q ~/one; git worktree add -q ../two");
  for (const char* start : {"$SBX", "cd src; $SBX", "cd ~/one; $SBX", "sbx --profile untrusted"})
    EXPECT_PRINTS(text_of("{} sh -c 'git worktree prune; git gc -q; ls $TOP/two'; git worktree list | wc -l", start),
                  "3");
  EXPECT_DENIED("$SBX probe write .git/worktrees/one/commondir", "EROFS");
  EXPECT_ENDS("echo $KEY >.git/worktrees/one/gitdir; $SBX cat $KEY", 1, "");
}

TEST_F(AgentsGit, AWorktreeThatWasMadeInsideIsOneAfterApply) {
  on_host("git clone -q . ~/p");
  EXPECT_PRINTS("cd ~/p; $SBX git worktree add -q ../wt; sbx changes apply ~/wt; git -C ~/wt status -sb", "## wt");
  EXPECT_WARNS(
      "cd ~/p; $SBX sh -c 'git worktree add -q ../bad; echo ../../../x >.git/worktrees/bad/commondir'; "
      "sbx changes apply ~/bad; ls -A ~/bad | grep -cx .git; true",
      "0", "a repository elsewhere");
}

TEST_F(AgentsGit, AnEmptyHomeGetsTheAddressThatGoesWithTheDirectory) {
  write("../home/.gitconfig",
        "[user]\nemail = me\nsigningkey = k\n[gpg]\nformat = ssh\n[includeIf \"gitdir:~/job/\"]\npath = .job\n");
  write("../home/.job", "[user]\nemail = job\n[alias]\na = b\n");
  const std::string asking = " git config --system --includes --get-regexp '^(user|alias)'";
  EXPECT_PRINTS("sbx --profile untrusted" + asking, "user.email me");
  EXPECT_PRINTS("git init -q ~/job/p; cd ~/job/p; sbx --profile untrusted --env SSH_AUTH_SOCK=/none" + asking,
                "user.email me\nuser.signingkey k\nuser.email job");
}

TEST_F(AgentsGit, ARepositoryAtTheHomeIsNotFound) {
  write("../home/diary", kSecret);
  EXPECT_ENDS("git init -q ~; mkdir ~/p; cd ~/p; $SBX cat ../diary", 1, "");
}

TEST_F(AgentsGit, ARepositoryOfAnotherUserIsNotFound) {
  REQUIRE(become_root());
  EXPECT_DENIED("chown -R 4242 .git; cd src; $SBX probe read ../note", "ENOENT");
}

TEST_F(AgentsGit, ASubmoduleIsFoundAndGuarded) {
  on_host("git clone -q . ../library; git submodule -q add ../library s; git commit -qm s");
  EXPECT_PRINTS("cd s; $SBX git commit -qm inner --allow-empty; git log -1 --format=%s", "inner");
  EXPECT_DENIED("$SBX probe create .git/modules/s/hooks/h; cd s; $SBX probe create ../.git/modules/s/hooks/h",
                "EROFS\nEROFS");
  EXPECT_WARNS("$SBX git -C s config core.fsmonitor ./x; git -C s config core.fsmonitor; true", "", "core.fsmonitor");
}

TEST_F(AgentsGit, ADirectoryThatPosesAsASubmoduleHidesNoneBeneathIt) {
  on_host("git clone -q . ../library; git submodule -q add ../library libs/s");
  EXPECT_DENIED(
      "$SBX touch .git/modules/libs/HEAD .git/modules/libs/config; $SBX probe create .git/modules/libs/s/hooks/h",
      "EROFS");
}

TEST_F(AgentsGit, ANewSubmoduleWithAHookIsNamed) {
  EXPECT_WARNS(
      "$SBX sh -ec 'git clone -q . library; git submodule -q add $PWD/library s; touch .git/modules/s/hooks/pre-push'",
      "", "modules/s appeared", "pre-push");
}

TEST_F(AgentsGit, TrackingAndServersReachTheHostAndTheRestIsNamed) {
  on_host("git remote add origin https://a.test/r");
  write("changes",
        "set -e; git remote add fork git@a.test:me/r; git config branch.main.remote fork\n"
        "git config branch.main.merge refs/heads/main; git remote set-url origin https://b.test/r\n"
        "git config remote.fork.pushurl ./x; git remote add near ./sub.git; git config branch.b.remote ./sub.git\n"
        "git config core.fsmonitor ./x; git config include.path ../x; git config core.fsmonitor");
  EXPECT_WARNS("$SBX sh changes; git config --local -l | grep -v -e ^core.[rbl] -e filemode -e fetch=",
               "./x\nremote.origin.url=https://a.test/r\nremote.fork.url=git@a.test:me/r\nbranch.main.remote=fork\n"
               "branch.main.merge=refs/heads/main",
               "the remote fork (git@a.test:me/r)", "remote.origin.url", "remote.fork.pushurl", "remote.near.url",
               "branch.b.remote", "core.fsmonitor", "include.path");
}

TEST_F(AgentsGit, ASpoiltCopyChangesNothing) {
  const std::string before = read(".git/config");
  for (const char* change :
       {"echo [ >>.git/config", "ln -sf $KEY $(readlink .git/config)", "f=$(readlink .git/config); rm $f; mkfifo $f"}) {
    EXPECT_WARNS(text_of("$SBX sh -c '{}'", change), "", "cannot be read");
    EXPECT_EQ(read(".git/config"), before);
  }
}

TEST_F(AgentsGit, TheHostCanChangeItsSettingsDuringARun) {
  write("inside",
        "touch up; until [ \"$(git config a.b)\" = host ] && [ -L .git/config ] && [ \"$(git config a.b)\" ]; do sleep "
        "0.05; done\n"
        "git branch -q --track b main; git config core.editor ./x");
  EXPECT_WARNS(
      "$SBX --timeout 30 sh inside & until [ -e up ]; do sleep 0.01; done; git config a.b host; wait $! && "
      "git config --get-regexp '^(a|branch)[.]|editor'",
      "a.b host\nbranch.b.remote .\nbranch.b.merge refs/heads/main", "core.editor");
}

TEST_F(AgentsGit, TwoAgentsBothGetTheirTrackingThrough) {
  write("inside", "git branch -q --track $1 main; touch $1.done; until [ -e $2.done ]; do sleep 0.02; done");
  EXPECT_PRINTS("$SBX sh inside a b & $SBX sh inside b a; wait; git config --get-regexp merge | sort",
                "branch.a.merge refs/heads/main\nbranch.b.merge refs/heads/main");
}

}  // namespace
}  // namespace sbx::testing
