// Reviewing and applying what a sandbox did in a repository.
#include "support/manual.hpp"
#include "support/repository.hpp"

#include <gmock/gmock.h>

namespace sbx::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using Repositories = InRepository;

constexpr const char* kState =
    "git log --format=%s | xargs; git branch --show-current; git status -s; git fsck --no-dangling";

TEST_F(Repositories, CommitsComeAsCommitsAndFilesAsFiles) {
  inside("save one; save two; echo more >>note; echo new >staged; git add staged");
  EXPECT_EQ(listed(),
            "changed note\nadded one\nadded staged\nadded two\nbranch main: 2 commits\ncommit two\ncommit one\nstaged "
            "staged");
  EXPECT_THAT(output_of("sbx changes list --json; sbx changes diff; sbx changes diff --stat"), Not(HasSubstr(".git")));
  EXPECT_PRINTS("sbx changes diff --stat | tail -2",
                "added    two | +1 -0\n4 files changed, 4 insertions(+), 0 deletions(-)");
  on_host("touch -d 2001-01-01 src/a; git status; echo mine >mine; git add mine");
  ASSERT_WORKS("sbx changes apply");
  EXPECT_PRINTS(kState, "two one first\nmain\nA  mine\n M note\nA  staged");
  EXPECT_PRINTS("git reflog --format=%gs; sbx changes list", "sbx-launch changes apply\ncommit (initial): first");
}

TEST_F(Repositories, WhenBothHaveCommittedNeitherLoses) {
  for (const char* round : {"1", "2"}) {
    inside(text_of("save theirs{}", round));
    on_host(text_of("save mine{}", round));
    EXPECT_THAT(listed(), HasSubstr(", as main has moved on the host"));
    ASSERT_WORKS("sbx changes apply --force");
  }
  EXPECT_PRINTS("for b in main sbx/main sbx-2/main; do git log -1 --format=%s $b; done; git reflog | wc -l",
                "mine2\ntheirs1\ntheirs2\n3");
}

TEST_F(Repositories, CommitsCanComeWithoutTheirFilesAndThenBeMerged) {
  inside("save theirs");
  on_host("save mine");
  write("../merge.sh", example_in("docs/changes.md", "merge.sh"));
  EXPECT_PRINTS("sh -e ../merge.sh >&2 && git ls-files | xargs && git status -s", "mine note src/a theirs");
  inside("save more");
  EXPECT_PRINTS("sbx changes apply .git && sbx changes discard && git status -s && git merge -q sbx/main && ls more",
                "more");
}

TEST_F(Repositories, NothingOfTheHostsIsRewrittenOrDeleted) {
  on_host("git branch old; git tag v1; save second; echo wip >>note; git stash -q");
  const std::string state =
      "git for-each-ref | grep -v sbx/; git reflog --all | grep -v sbx/; git stash list; cat .git/config";
  const std::string before = output_of(state);
  inside(
      "git branch -qD old; git commit -q --amend -m other; git tag -f v1; git stash drop -q; git config a.b c; git gc "
      "-q");
  const std::string list = listed();
  for (const char* part : {"sbx/main: new, 1 commit, as main was rewritten", "tag sbx/v1", "the deletion of old",
                           "the dropping of the stash", "the setting a.b = c"})
    EXPECT_THAT(list, HasSubstr(part));
  ASSERT_WORKS("sbx changes apply --force");
  EXPECT_PRINTS(state, before);
  EXPECT_PRINTS("git log -1 --format=%s sbx/main; git config -f ~/.local/state/sbx/history/*/1/git-1/config a.b",
                "other\nc");
}

TEST_F(Repositories, AForgedObjectDropsNoCommit) {
  on_host("save mine");
  inside(
      R"sh(root=$(git rev-parse HEAD~); fake=$(git commit-tree -p HEAD -m fake HEAD^{tree}); git reset -q --soft $root
    git commit -q -m theirs; path() { echo .git/objects/$(echo $1 | sed 's|..|&/|'); }; rm -f $(path $root); cp $(path $fake) $(path $root))sh");
  sh_or_refusal("sbx changes apply");
  EXPECT_PRINTS("git log --format=%s main | xargs", "mine first");
}

TEST_F(Repositories, WhatTheHostTookOffABranchStaysOff) {
  on_host("git commit -q --allow-empty -m secret");
  inside("save theirs");
  on_host("git reset -q --soft HEAD~");
  EXPECT_PRINTS("sbx changes apply && git log --format=%s main && git log -1 --format=%s sbx/main", "first\ntheirs");
}

TEST_F(Repositories, CommitsThatHeadHasLeftAreKept) {
  on_host("git checkout -q --detach; save abandoned; git checkout -q main");
  inside("git checkout -q --detach; save lost; git checkout -q main; git tag v1; git pack-refs --all");
  on_host("save mine; git pack-refs --all");
  EXPECT_EQ(listed(), "branch sbx/detached: new, 1 commit, as HEAD was on no branch\ncommit lost\ntag v1");
}

TEST_F(Repositories, AFileThatIsOnlyStagedSurvivesADirectoryOfItsName) {
  on_host("echo mine >a; git add a; rm a");
  inside("git reset -q; mkdir a; save a/b");
  EXPECT_PRINTS("sbx changes apply && git show :a && git log -1 --format=%s sbx/main", "mine\na/b");
}

TEST_F(Repositories, AFilterThatCannotRunIsNoObstacle) {
  on_host(
      "git config filter.x.clean cat; git config filter.x.required true; echo 'note filter=x' >.git/info/attributes\n"
      "touch -d tomorrow note; git status");
  inside("save one");
  EXPECT_PRINTS("sbx changes apply && git log -1 --format=%s && git status -s", "one");
}

TEST_F(Repositories, ABuildThatTheHostHasMadeSinceIsNamed) {
  on_host("echo out >.gitignore; mkdir out");
  inside("echo b >src/a");
  EXPECT_PRINTS("touch out/a note; sbx changes apply 2>&1 | grep -o 'older than [^;]*'", "older than out");
}

TEST_F(Repositories, ALinkedWorktreeCanCommitIfItsRepositoryIsOverlaidToo) {
  on_host("git worktree add -q ../tree");
  EXPECT_PRINTS(
      "cd ../tree; sbx --profile claude --cow . --cow ../work/.git sh -c 'echo >>note; git commit -qam one' && "
      "git log -1 --format=%s && sbx changes apply && git log -1 --format=%s && git status -s",
      "first\none");
}

TEST_F(Repositories, OneInThePlaceOfAPointerIsKeptAside) {
  on_host("git worktree add -q ../tree");
  EXPECT_PRINTS(
      "cd ../tree; sbx --cow . sh -c 'rm .git; git init -q; git commit -qm own --allow-empty' && sbx changes apply && "
      "git log --format=%s && git -C ~/.local/state/sbx/history/*/1/git-1 log --format=%s",
      "first\nown");
}

TEST_F(Repositories, AResetIsNamed) {
  on_host("save second");
  inside("git reset -q --hard HEAD~");
  EXPECT_THAT(listed(), HasSubstr("deleted second\nleft out the reset of main to "));
  EXPECT_PRINTS("sbx changes apply && git status -s", " D second");
}

TEST_F(Repositories, BranchesTagsAndStashesComeOver) {
  on_host("echo host >>note; git stash -q");
  inside(
      "save one; git tag -a -m v v1; echo wip >>note; git stash push -qm first; echo wip >>one; git stash push -qm "
      "second\n"
      "git checkout -qb feature; save two");
  ASSERT_WORKS("sbx changes apply");
  EXPECT_PRINTS(kState, "two one first\nfeature");
  EXPECT_PRINTS(
      "git log -1 --format=%s main; git describe main; git stash list --format=%gs | cut -c1-12; git stash pop -q; cat "
      "one",
      "one\nv1\nOn main: sec\nOn main: fir\nWIP on main:\none\nwip");
}

TEST_F(Repositories, TheHostKeepsItsBranchIfItHasGoneOn) {
  inside("git checkout -qb feature; save theirs");
  on_host("save mine");
  EXPECT_THAT(listed(), HasSubstr("left out the switch to feature"));
  ASSERT_WORKS("sbx changes apply");
  EXPECT_PRINTS(kState, "mine first\nmain\n?? theirs");
  EXPECT_PRINTS("git log -1 --format=%s feature", "theirs");
}

TEST_F(Repositories, WhatTheHostHasStagedIsNeverReplaced) {
  on_host("echo staged >>note; git add note; git restore -s HEAD note");
  inside("git reset -q; save note");
  ASSERT_WORKS("sbx changes apply");
  EXPECT_PRINTS("git show :note | tail -1; git log -1 --format=%s; git log -1 --format=%s sbx/main",
                "staged\nfirst\nnote");
}

TEST_F(Repositories, StagingSurvivesACommitOnTheHost) {
  inside("echo new >new; git add new");
  on_host("save mine");
  EXPECT_EQ(listed(), "added new\nstaged new");
  EXPECT_PRINTS("sbx changes apply && git status -s", "A  new");
}

TEST_F(Repositories, AnUnfinishedRebaseIsNamedAndItsCommitsKept) {
  inside(
      "git checkout -qb topic; save x; save note; git checkout -q main; echo other >>note; git commit -qam clash\n"
      "git rebase main topic >/dev/null 2>&1 || true");
  EXPECT_THAT(listed(), HasSubstr("left out an unfinished rebase"));
  ASSERT_WORKS("sbx changes apply");
  EXPECT_PRINTS("git branch --show-current; for b in topic sbx/main sbx/detached; do git log -1 --format=%s $b; done",
                "main\nnote\nclash\nx");
}

TEST_F(Repositories, TheNextRunSeesTheHostsCommits) {
  const std::string look = "sbx --cow . sh -c 'git log -1 --format=%s; git status -s' 2>&1";
  inside("touch -d 2001-01-01 note; git status -s; git gc -q; echo >pending");
  on_host("save one");
  EXPECT_PRINTS(look, "one\n?? pending");
  inside("git tag mark; touch -d 2002-01-01 note; git status -s");
  on_host("save two");
  EXPECT_PRINTS(look, "two\n?? pending");
  inside("save theirs");
  on_host("save three");
  EXPECT_THAT(output_of(look), HasSubstr("the host has new commits"));
  ASSERT_WORKS("sbx changes apply");
  EXPECT_PRINTS(look, "three\n?? pending\n?? theirs");
}

TEST_F(Repositories, LookingAloneLeavesNothingPending) {
  inside("touch -d 2001-01-01 .git/index; git status -s");
  on_host("echo mine >>note; sleep 0.01");
  EXPECT_PRINTS("sbx changes list; sbx --profile untrusted true 2>&1", "");
  inside("echo theirs >>note");
  EXPECT_PRINTS("sbx changes apply && tail -2 note", "mine\ntheirs");
}

TEST_F(Repositories, CommitsAloneAreWorkThatPruneKeeps) {
  inside("git commit -q --allow-empty -m empty");
  EXPECT_PRINTS("sbx store prune; sbx --profile untrusted true 2>&1 | grep -c pending", "Removed 0 overlays\n1");
  EXPECT_PRINTS("sbx changes apply src && git log -1 --format=%s && sbx changes apply && git log -1 --format=%s",
                "first\nempty");
}

TEST_F(Repositories, SubmodulesOldAndNewComeOver) {
  on_host("git clone -q . ../lib; git submodule -q add $TOP/lib old; git commit -qm old");
  inside(
      "(cd old; git checkout -q --detach; save inner); git submodule -q add $TOP/lib deps/new; git commit -qam both");
  EXPECT_THAT(listed(), HasSubstr("(in old)"));
  ASSERT_WORKS("sbx changes apply");
  EXPECT_PRINTS(kState, "both old first\nmain");
  EXPECT_PRINTS("for s in old deps/new; do git -C $s log -1 --format=%s; git -C $s status -s; done", "inner\nfirst");
}

TEST_F(Repositories, LinkedWorktreesFollowOrAreNamed) {
  on_host("echo /trees >.git/info/exclude; git worktree add -q trees/old");
  inside("(cd trees/old; save one); git worktree add -q --detach trees/new; cd trees/new; save two");
  EXPECT_THAT(listed(), HasSubstr("left out the new worktree new"));
  ASSERT_WORKS("sbx changes apply");
  EXPECT_PRINTS(
      "cd trees/old; git log -1 --format=%s; git status -s; git log -1 --format=%s sbx/detached; ls -A ../new | xargs",
      "one\ntwo\nnote src two");
}

TEST_F(Repositories, ANewOneComesWithItsRemoteAndWithoutItsHooks) {
  inside(
      "git clone -q --no-local . fresh; cd fresh; git remote set-url origin https://a.test/r; git remote add near "
      "../x; save own\n"
      "echo 'touch $TOP/ran' >.git/hooks/post-checkout; git config core.fsmonitor 'touch $TOP/ran'");
  ASSERT_WORKS("sbx changes apply");
  EXPECT_PRINTS(
      "cd fresh; git status -sb; git remote get-url origin; git config remote.near.url; ls .git/hooks $TOP/ran; git "
      "fsck",
      "## main...origin/main [ahead 1]\nhttps://a.test/r");
}

TEST_F(Repositories, OneIsNeverDeletedOrRedirected) {
  on_host("git clone -q . inner; git clone -q --bare . bare");
  inside(
      "git push -qf bare main:pushed; git -C bare config a.b c; rm -rf inner .git; echo 'gitdir: ../evil' >src/.git");
  ASSERT_WORKS("sbx changes apply --force");
  EXPECT_PRINTS(
      "git log --format=%s; git -C inner log --format=%s; ls -A inner src | xargs; git -C bare config a.b; "
      "git -C bare log --format=%s pushed; sbx changes list",
      "first\nfirst\ninner: .git src: a\nfirst");
}

TEST_F(Repositories, LargeFilesComeWithTheCommits) {
  inside("mkdir -p .git/lfs/objects/ab/cd; echo big >.git/lfs/objects/ab/cd/abcd01; echo >.git/lfs/objects/config");
  EXPECT_PRINTS("sbx changes apply && cd .git/lfs && grep -r ''", "objects/ab/cd/abcd01:big");
}

TEST_F(Repositories, NothingThatASandboxWroteIsRun) {
  const std::string plant =
      "printf '#!/bin/sh\\ntouch $TOP/ran\\n' >$TOP/evil; chmod +x $TOP/evil; echo '* filter=x diff=x' "
      ">.git/info/attributes\n"
      "for h in reference-transaction post-index-change; do cp $TOP/evil .git/hooks/$h; done\n"
      "for k in core.fsmonitor core.pager filter.x.clean diff.x.textconv diff.external gpg.program "
      "core.alternateRefsCommand; "
      "do git config $k $TOP/evil; done; git config log.showSignature true";
  inside("save one; mkdir d; printf '\\0' >d/binary; echo >>note; git stash -q\n" + plant);
  on_host(plant);
  EXPECT_PRINTS(
      "sbx changes list >&2 && sbx changes diff >&2 && sbx snapshot >&2 && sbx changes apply && ls $TOP | grep -c ran; "
      "git status >&2; git log -1 --format=%s; ls $TOP | grep -c ran",
      "0\none\n1");
}

TEST_F(Repositories, LinksAndFifosInItLeadNowhere) {
  on_host("git init -q ../other; cd ../other; cp $KEY .; git add .; git commit -qm secret");
  inside(
      "git -C $TOP/other rev-parse HEAD >.git/refs/heads/stolen; echo $TOP/other/.git/objects "
      ">.git/objects/info/alternates\n"
      "mkfifo .git/packed-refs .git/objects/pack/a.idx; ln -s $KEY .git/refs/heads/link; echo >file");
  EXPECT_THAT(listed(), HasSubstr("repo cannot be read"));
  EXPECT_REFUSES("sbx changes apply", "stays pending");
  EXPECT_PRINTS("ls file; git branch; sbx changes discard .git && sbx changes list", "file\n* main");
}

TEST_F(Repositories, WithoutLandlockGitIsStillConfined) {
  inside("save one");
  EXPECT_REFUSES("lacking landlock lacking namespaces sbx changes apply", "git cannot be confined");
  EXPECT_PRINTS("lacking landlock sbx changes apply && git log -1 --format=%s", "one");
}

TEST_F(Repositories, RootLeavesTheRepositoryItsOwners) {
  REQUIRE(become_root());
  ASSERT_WORKS("chown -R 47030:47030 .; git config --global safe.directory '*'");
  inside("git checkout -qb feature; save one", "--cap dac_override --cow .");
  EXPECT_PRINTS("sbx changes apply && git log -1 --format=%s && find .git ! -uid 47030", "one");
}

TEST_F(Repositories, IgnoredDirectoriesAreFoldedButTrackedFilesNever) {
  on_host("printf 'out/\\n.env\\n' >.gitignore");
  inside(
      "mkdir -p out/deep conf deps; touch out/a out/deep/b conf/.env deps/c deps/d; printf 'src/\\ndeps/\\n' "
      ">.gitignore; echo >>src/a");
  EXPECT_EQ(listed(),
            "changed .gitignore\nadded conf/.env\nadded deps/ (2 files, ignored by git)\n"
            "added out/ (2 files, ignored by git)\nchanged src/a");
  EXPECT_PRINTS("sbx changes list out | xargs; sbx changes list --json | grep -c out/",
                "added out/a added out/deep/b\n2");
}

TEST_F(Repositories, ThePatchAppliesWhereItWasMade) {
  write("../home/.profile", "old\n");
  on_host("printf 'a\\0b' >src/binary; printf '\\0' >src/gone");
  inside(
      "save top; cd src; printf 'c\\0d' >binary; rm gone; printf '\\033[2J\\n' >escape; ln -s a link; echo new "
      ">~/.profile",
      "--overlay-home --cow .");
  const std::string look = "cd src; cksum *; cd ..; ls";
  const std::string seen = output_of("sbx --cow . sh -c '" + look + "'");
  const Outcome patched = sh("cd src; sbx changes diff | tee $TOP/patch | git apply");
  EXPECT_TRUE(ends(patched, 0, ""));
  EXPECT_THAT(patched.err, HasSubstr("skips ../top"));
  EXPECT_THAT(patched.err, HasSubstr("only comments for ~/.profile"));
  EXPECT_PRINTS("git apply --include=top ../patch; " + look, seen);
}

TEST_F(Repositories, SoDoesOneFromAProjectInsideIt) {
  EXPECT_PRINTS("cd src; sbx --cow . sh -c 'echo b >a' && sbx changes diff | git apply && cat a", "b");
}

}  // namespace
}  // namespace sbx::testing
