// Snapshots, and undoing a run, an apply or an undo.
#include <gmock/gmock.h>

#include "support/repository.hpp"
#include "support/terminal.hpp"

namespace sbx::testing {
namespace {

using ::testing::HasSubstr;

class Undo : public InRepository {
 protected:
  void run(const std::string& script) { inside(script, "--snapshot"); }

  std::string tree() const {
    return output_of(
        "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -printf '%T@\\n' -exec cksum {} + | sort");
  }

  std::string steps() const { return output_of("sbx undo --list | awk 'NR > 1 { print $1 $5 }' | xargs"); }
  std::string copies() const { return output_of("ls ~/.local/state/sbx/history/*/files | wc -l"); }
};

TEST_F(Undo, BringsEverythingBackAndCanItselfBeUndone) {
  on_host(
      "echo .env >.gitignore; echo local >.env; mkdir -p empty to-file/x; ln -s note link; mkfifo pipe; echo a "
      ">to-dir\n"
      "echo a >twin; ln twin twin2; echo a >tool; chmod 4750 tool; touch -d 2001-01-01 note; echo >\"$(printf 'a\\nb "
      "\\377')\"");
  const std::string before = tree();
  run("rm -r .env src empty to-file link pipe to-dir a*; echo bad >note; echo b >twin; chmod 600 tool; chmod 700 .\n"
      "mkdir -p to-dir new/deep; touch new/deep/f to-file; ln -s $KEY link");
  const std::string after = tree();
  EXPECT_PRINTS("sbx undo --diff note | tail -2; sbx undo --stat new | head -1",
                "-a note\n+bad\nadded    new/deep/f | +0 -0");
  EXPECT_EQ(tree(), after);
  for (const std::string& expected : {before, after, before}) {
    ASSERT_WORKS("sbx undo");
    EXPECT_EQ(tree(), expected);
  }
  EXPECT_EQ(steps(), "4undo 3undo 2undo 1snapshot");
}

TEST_F(Undo, AWriteRightAfterTheSnapshotIsSeen) {
  EXPECT_PRINTS("for n in 1 2 3 4 5; do echo a >f; sbx --snapshot sh -c 'echo b >f'; sbx undo; cat f; done | xargs",
                "a a a a a");
}

TEST_F(Undo, NeverTouchesGitOrWhatWasIgnored) {
  on_host(
      "printf 'out/\\nlogs/*\\n!logs/keep\\nforced/\\n*.key\\n' >.gitignore; mkdir -p out logs/old forced keys; git "
      "clone -q . inner\n"
      "echo cache >inner/.git/info/exclude; mkdir inner/cache; touch out/a logs/keep logs/old/a forced/a keys/a.key "
      "inner/cache/a\n"
      "git add -f forced; git clone -q --bare . bare");
  run("save new; git push -q bare main; rm out/a logs/keep logs/old/a forced/a keys/a.key inner/cache/a inner/note\n"
      "echo src >>.gitignore; echo bad >src/a; touch out/b; git init -q made; touch made/f");
  const Outcome outcome = sh("sbx undo");
  EXPECT_THAT(outcome.err, HasSubstr("left as it is: bare, inner/cache, logs/old, out"));
  EXPECT_THAT(outcome.err, HasSubstr("settings and hooks: made/.git"));
  EXPECT_PRINTS(
      "find out logs forced keys inner/cache inner/note -type f | xargs; cat src/a; ls -A made; "
      "git log -1 --format=%s; git -C bare log -1 --format=%s",
      "out/b logs/keep forced/a keys/a.key inner/note\na\n.git\nnew\nnew");
}

TEST_F(Undo, AProjectThatAnOuterRepositoryIgnoresIsRecordedWhole) {
  on_host("echo '*' >.gitignore; mkdir -p p/d; echo a >p/d/f");
  EXPECT_PRINTS("cd p; sbx --snapshot rm -r d && sbx undo && cat d/f", "a");
}

TEST_F(Undo, SoIsOneWhoseRepositoryIsBroken) {
  EXPECT_PRINTS("echo '[' >.git/config; sbx --snapshot rm -r src 2>&1 | grep -c 'cannot tell'; sbx undo && cat src/a",
                "1\na");
}

TEST_F(Undo, PathsAndEarlierStepsCanBeChosen) {
  run("echo 1 | tee note src/a; touch x");
  run("echo 2 >note; rm -r src");
  EXPECT_PRINTS("sbx undo src/a && cat src/a note && cd src && sbx undo ../note && cat ../note", "1\n2\n1");
  EXPECT_PRINTS("sbx undo --to 1 && cat note src/a && ls | xargs", "a note\na\nnote src");
  EXPECT_PRINTS("sbx undo --to 3 && cat note && ls | xargs", "2\nnote x");
  EXPECT_REFUSES("sbx undo --to 99", "99", "--list");
  EXPECT_REFUSES("sbx undo --list note", "alone");
  EXPECT_REFUSES("cd ../vault; sbx undo", "nothing to undo");
}

TEST_F(Undo, TakesBackAnApplyEverywhereAndNothingElse) {
  write("../home/.profile", "old\n");
  inside("echo new | tee ~/.profile note; rm -r src; mkdir d; touch d/f", "--overlay-home --cow .");
  EXPECT_PRINTS("sbx changes apply && echo mine >later && sbx undo && cat ~/.profile note src/a && ls | xargs",
                "old\na note\na\nlater note src");
  EXPECT_PRINTS("sbx undo && touch d/mine && sbx undo && ls d", "mine");
}

TEST_F(Undo, ABuildIsNotLeftStale) {
  REQUIRE(programs("make"));
  on_host("echo out >.gitignore; mkdir out; printf 'out/a: src/a\\n\\tcp $< $@\\n' >Makefile");
  run("echo bad >src/a; sleep 0.01; make -s");
  EXPECT_PRINTS("sbx undo && make -s && cat out/a", "a");
}

TEST_F(Undo, ClosedDirectoriesAreOpenedAgain) {
  const std::string before = tree();
  run("mkdir -p new/deep; touch new/deep/f; echo bad >src/a; touch a .sbx-apply; ln a b; chmod 0 a src/a src new/deep "
      "new note");
  ASSERT_WORKS("sbx undo");
  EXPECT_EQ(tree(), before);
}

TEST_F(Undo, ATreeOfAnyDepthGoes) {
  REQUIRE(programs("python3"));
  run("python3 -c 'import os\nfor n in range(1200): os.mkdir(\"deep\"); os.chdir(\"deep\")'");
  EXPECT_PRINTS("sbx undo && ls | xargs", "note src");
}

TEST_F(Undo, NoLinkIsFollowedOut) {
  run("rm -r src; ln -s ../vault src");
  EXPECT_PRINTS("sbx undo && ls ../vault src | xargs", "../vault: key src: a");
  inside("echo b >src/a");
  EXPECT_PRINTS("sbx changes apply; rm -r src; ln -s ../vault src; sbx undo && ls ../vault src | xargs",
                "../vault: key src: a");
}

TEST_F(Undo, OnlyWhatChangedIsCopiedAndTenStepsAreKept) {
  ASSERT_WORKS("sbx --snapshot true; sbx --snapshot true; sbx snapshot; ! sbx --snapshot no-such-program 2>/dev/null");
  EXPECT_EQ(steps() + ' ' + copies(), "1snapshot 2");
  ASSERT_WORKS("for n in $(seq 2 13); do echo $n >note; sbx snapshot; done");
  EXPECT_EQ(copies(), "11");
  EXPECT_PRINTS("sbx undo --to 4 && cat note src/a; sbx undo --to 4 src; sbx undo --list | wc -l", "4\na\n12");
  EXPECT_PRINTS("sbx undo --clear && sbx undo --list && ls ~/.local/state/sbx/history", "");
}

TEST_F(Undo, FilesCanBeFetchedOneByOneFromASnapshot) {
  on_host("seq 12 | xargs touch");
  run("rm [0-9]*");
  EXPECT_PRINTS("for n in $(seq 12); do sbx undo $n; done; ls | wc -l", "14");
  EXPECT_REFUSES("sbx undo 13", "13", "--to");
  EXPECT_REFUSES("sbx undo ''", "empty");
}

TEST_F(Undo, OrFromBeforeTheOldestApply) {
  ASSERT_WORKS("seq 10 | xargs touch; for n in $(seq 10); do sbx --cow . rm $n; sbx changes apply; done");
  EXPECT_PRINTS("for n in 10 9 8 2; do sbx undo --to 1 $n; done; sbx undo --to 1; ls | wc -l", "12");
}

TEST_F(Undo, RepositoriesThatCameOrWentAreNamedAndStay) {
  run("mv .git old.git; git init -q src");
  const Outcome outcome = sh("sbx undo && ls old.git/HEAD src/.git/HEAD | xargs");
  EXPECT_EQ(outcome.out, "old.git/HEAD src/.git/HEAD");
  for (const char* part : {"and gone: .git", "hooks: old.git, src/.git"}) EXPECT_THAT(outcome.err, HasSubstr(part));
}

TEST_F(Undo, LaterEditsThatItTakesBackAreNamed) {
  inside("echo theirs | tee note src/a");
  EXPECT_PRINTS(
      "sbx changes apply; sleep 0.01; echo mine >>note; sbx undo 2>&1 | grep -o 'later edits.*'; sbx undo; cat note",
      "later edits to note\ntheirs\nmine");
}

TEST_F(Undo, HolesStayHoles) {
  on_host("truncate -s 1G sparse; echo end >>sparse; truncate -s 2G sparse");
  run("rm sparse");
  EXPECT_PRINTS(
      "sbx undo && stat -c %s sparse && du -sm sparse ~/.local | cut -f1 && tail -c +1073741825 sparse | head -c3",
      "2147483648\n1\n1\nend");
}

TEST_F(Undo, ASandboxCannotReachTheSnapshots) {
  write(".env", kSecret);
  ASSERT_WORKS("sbx snapshot");
  set("STEP", output_of("ls ~/.local/state/sbx/history/*/1/step"));
  EXPECT_DIFFER("--deny inet", "--snapshot", "write $STEP", "EACCES");
  EXPECT_DIFFER("--deny inet", "--hide .env", "read $STEP", "EACCES");
  EXPECT_DIFFER("--deny inet", "--profile claude", "read $STEP", "ENOENT");
  EXPECT_PRINTS("sbx --snapshot sh -c 'mv ~/.local/state ~/aside; rm -rf ~/.local; rm note'; sbx undo && cat note",
                "a note");
  EXPECT_REFUSES("sbx --snapshot --rw . --rw $STEP true", "snapshots");
  EXPECT_REFUSES("lacking namespaces sbx --snapshot true", "snapshots");
  EXPECT_DENIED("lacking namespaces sbx --snapshot --rw . probe read $STEP", "EACCES");
}

TEST_F(Undo, NorOneThatIsTakenDuringItsRun) {
  write(".env", kSecret);
  const auto sandbox = start(
      "exec sbx --pid-ns --hide .env sh -c 'touch ../up; until [ -e ../go ]; do sleep 0.01; done; "
      "while [ $(probe list ~/.local/state/sbx/history) = ok ]; do sleep 0.01; done; probe list "
      "~/.local/state/sbx/history'");
  ASSERT_TRUE(eventually([&] { return exists("../up"); }));
  ASSERT_WORKS("sbx snapshot && touch ../go");
  EXPECT_EQ(sandbox->finish().out, "EACCES");
}

TEST_F(Undo, OnlyARealProjectIsRecorded) {
  EXPECT_PRINTS("sbx --snapshot --cow . rm note && sbx describe --snapshot >&2 && sbx undo --list", "");
  EXPECT_REFUSES("cd ~; sbx --snapshot true", "home");
  EXPECT_REFUSES("sbx --snapshot --system-ro --rw ../vault true", "writable", "--project");
  EXPECT_PRINTS("sbx --snapshot --project src rm src/a && cd src && sbx undo && cat a", "a");
}

TEST_F(Undo, WorksInBoxes) {
  EXPECT_PRINTS(
      "sbx box create b --snapshot >&2 && sbx box add >&2 && sbx box run \"rm $PWD/note\" && sbx undo && cat note",
      "a note");
}

TEST_F(Undo, FollowsARenameAndANewDirectoryHasToAsk) {
  ASSERT_WORKS("mkdir ../p; cd ../p; echo a >f; sbx --snapshot rm f; mv ../p ../q");
  EXPECT_PRINTS("cd ../q; sbx undo && cat f; cd ..; rm -r q; mkdir q; sbx store list | grep -c 'q (not found)'",
                "a\n2");
  EXPECT_REFUSES("cd ../q; sbx undo", "new directory", "--to");
  EXPECT_PRINTS("cd ../q; sbx undo --to 1 && cat f", "a");
  EXPECT_PRINTS(
      "sbx store prune | head -1; sbx store prune --force | tail -1; sbx store list --json | grep -c '\"kind\": "
      "\"undo\"'",
      "Removed 0 overlays; kept 2 steps of history whose project is not found\n"
      "Removed 0 overlays and 2 steps of history\n1");
}

TEST_F(Undo, ADamagedStepIsNamedAndChangesNothing) {
  run("rm note");
  EXPECT_REFUSES("truncate -s -9 ~/.local/state/sbx/history/*/1/step; sbx undo", "1/step", "damaged");
  EXPECT_REFUSES("sbx --snapshot true", "1/step", "damaged");
  EXPECT_PRINTS("ls; sbx undo --clear && sbx --snapshot true", "src");
}

TEST_F(Undo, ACommandThatHasToWaitSaysSo) {
  ASSERT_WORKS("sbx snapshot");
  auto holder = start("exec flock ~/.local/state/sbx/history/* sh -c 'touch ../held; sleep 100'");
  ASSERT_TRUE(eventually([&] { return exists("../held"); }));
  Terminal terminal(invocation("sbx --snapshot echo ran"));
  ASSERT_TRUE(terminal.shows("waiting for another command"));
  holder.reset();
  ASSERT_TRUE(terminal.shows("ran"));
}

TEST_F(Undo, LongWorkShowsProgressOnATerminal) {
  REQUIRE(programs("strace"));
  ASSERT_WORKS("seq 30 | xargs touch");
  const std::string slowly = "strace -o /dev/null -e inject=renameat,renameat2:delay_enter=25000 ";
  Terminal terminal(invocation(slowly + "sbx --snapshot sh -c 'rm [0-9]*'; echo ran; " + slowly + "sbx undo"));
  for (const char* text : {"looking through the project: ", "ran", "writing: ", " of 30", "restored 30 files"})
    ASSERT_TRUE(terminal.shows(text));
}

}  // namespace
}  // namespace sbx::testing
