// Whatever happens during an apply, an undo or a snapshot, nothing is lost.
#include <csignal>
#include <random>

#include "support/repository.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

class Losses : public InRepository {
 protected:
  void SetUp() override {
    InRepository::SetUp();
    for (const char* name : {"gone", "to-dir", "to-file/a", "twin"}) write(name, text_of("{}\n", name));
    write("../tree", "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort");
  }

  std::string tree(const std::string& prefix = "") const { return output_of(prefix + " sh $TOP/tree"); }

  struct Trees {
    std::string before;
    std::string after;
  };

  Trees before_and_after(const std::string& options) {
    const std::string before = tree("rm -rf .git; cp -a . ../start;");
    inside(kEdits, options);
    return {before, tree("sbx --cow .")};
  }

  // Runs the command once for each call that changes a file, killed just before that call, and each time after `reset`.
  // Then `check` runs. Returns how many there were.
  int kill_everywhere(const std::string& reset, const std::string& command, const std::function<void()>& check) {
    int kills = 0;
    for (const char* call : {"renameat2", "linkat", "unlinkat", "?renameat,?rename", "sendfile", "mkdirat", "syncfs"}) {
      // Those that only clear up come by the dozen.
      for (int nth = 1; !HasFailure(); nth += 1 + nth / 8 * 9, ++kills) {
        SCOPED_TRACE(text_of("{} {}", call, nth));
        const Outcome outcome =
            sh(text_of("{}\nexec strace -o /dev/null -e inject={}:signal=KILL:when={} {}", reset, call, nth, command));
        if (outcome.status == 0) break;
        EXPECT_EQ(outcome.status, -SIGKILL) << outcome;
        check();
      }
    }
    return kills;
  }

  static constexpr const char* kEdits =
      "echo more >>note; rm gone to-dir; mkdir to-dir; echo in >to-dir/f; rm -r to-file; ln -s note to-file; echo "
      ">>twin";
  // The files are put back in the same directory, which the store knows by its inode.
  static constexpr const char* kReset =
      "rm -rf ~/.local ./* ./.??*; cp -a ../start/. .; ln twin ../twin$$; sleep 0.005; ";
};

TEST_F(Losses, NotIfAnApplyIsKilled) {
  REQUIRE(programs("strace"));
  const auto trees = before_and_after("--cow .");
  const int kills = kill_everywhere(kReset + std::string("sbx --cow . sh ../script"), "sbx changes apply", [&] {
    EXPECT_EQ(tree("sbx changes apply && sbx changes list &&"), trees.after);
    EXPECT_EQ(tree("sbx undo &&"), trees.before);
  });
  EXPECT_GT(kills, 20);
}

TEST_F(Losses, NorCanTheNextRunThenWriteToWhatWasApplied) {
  REQUIRE(programs("strace"));
  inside("echo theirs | tee new note moved");
  EXPECT_ENDS("exec strace -o /dev/null -e inject=syncfs:signal=KILL sbx changes apply", -SIGKILL, "");
  EXPECT_PRINTS(
      "mv moved away; sbx --cow . sh -c 'echo later | tee -a new note moved >&2; cat moved'; cat new note away",
      "theirs\nlater\ntheirs\ntheirs\ntheirs");
}

TEST_F(Losses, NotIfAnUndoIsKilled) {
  REQUIRE(programs("strace"));
  const auto trees = before_and_after("--snapshot");
  const int kills = kill_everywhere(kReset + std::string("sbx --snapshot sh ../script"), "sbx undo", [&] {
    EXPECT_EQ(tree("sbx undo &&"), trees.before);
    EXPECT_EQ(tree("sbx undo &&"), trees.after);
  });
  EXPECT_GT(kills, 20);
}

TEST_F(Losses, NotIfASnapshotIsKilled) {
  REQUIRE(programs("strace"));
  const auto trees = before_and_after("--snapshot");
  const int kills = kill_everywhere(kReset + std::string("sbx --snapshot sh ../script"), "sbx snapshot", [&] {
    EXPECT_EQ(tree("sbx --snapshot rm -r note src && sbx undo &&"), trees.after);
    EXPECT_EQ(tree("sbx undo --to 1 &&"), trees.before);
  });
  EXPECT_GT(kills, 5);
}

TEST_F(Losses, NotIfItIsKilledBetweenTwoOfGitsSteps) {
  REQUIRE(programs("strace"));
  ASSERT_WORKS("git add .; git commit -qm second; cp -a . ../start");
  inside("save one; echo >>note; git stash -q; git checkout -qb topic; save two; echo >three; git add three");
  // All that writes to the host's repository comes last.
  const int gits = std::stoi(output_of("strace -o ../calls -e waitid sbx changes apply && grep -c ^waitid ../calls"));
  for (int nth = gits - 8; nth <= gits; ++nth) {
    EXPECT_ENDS(text_of("{} sbx --cow . sh ../script; exec strace -o /dev/null -e inject=waitid:signal=KILL:when={} "
                        "sbx changes apply",
                        kReset, nth),
                -SIGKILL, "");
    // That git is not killed, and finishes by itself.
    ASSERT_TRUE(eventually([&] { return output_of("grep -lsz \"^GIT_DIR=$PWD/\" /proc/*/environ; true").empty(); }));
    EXPECT_PRINTS(
        "sbx changes apply && git status -sb && git log --format=%s -1 main && git stash list | wc -l && git fsck "
        "--no-dangling "
        "&& ls ~/.local/state/sbx | xargs",
        "## topic\nA  three\none\n1\nhistory overlays")
        << nth;
  }
}

TEST_F(Losses, NotAnEditAtAnyMomentOfAnApply) {
  REQUIRE(programs("strace"));
  write("../race", R"sh(
    strace -o /dev/null -e inject=linkat:signal=STOP:when=$1 sh -c 'echo $$ >../pid; exec sbx changes apply' &
    until grep -qs '^State:.[tT]' /proc/$(cat ../pid 2>&-)/status && sleep 0.1 && ls -A | grep -q sbx-apply; do sleep 0.01; done
    eval "$2"; kill -CONT $(cat ../pid); wait $!)sh");
  // Once the new version is ready, and once the original is saved.
  for (const char* call : {"1", "2"}) {
    for (const char* edit : {"echo mine >>note", "echo mine >../new; mv ../new note"}) {
      inside("echo theirs >note");
      EXPECT_REFUSES(text_of("rm -f ../pid; sh ../race {} '{}'", call, edit), "note", "conflict");
      EXPECT_PRINTS("tail -1 note; sbx changes list; sbx changes discard; ls -A | grep -c sbx; true",
                    "mine\nchanged  note\n0");
    }
  }
}

TEST_F(Losses, NotWhatAnOpenFileGetsAfterwards) {
  inside("echo theirs >note");
  EXPECT_PRINTS("exec 3>>note; sbx changes apply && echo late >&3 && sbx undo && cat note", "a note\nlate");
}

// The project or the store is on a small disk, which is given a little more room for each attempt.
TEST_F(Losses, NotOnAFullDisk) {
  REQUIRE(programs("unshare"));
  write("../full", R"sh(
    set -e
    mount -t tmpfs -o size=2m tmpfs ../small
    case $1 in project) cp -a . ../small/p; cd ../small/p ;; store) export XDG_STATE_HOME=$TOP/small/state; cp -a . ../p; cd ../p ;; esac
    as_user() { unshare -U --map-user=1000 --map-group=1000 "$@"; }
    squeeze() {
      cat /dev/zero >$TOP/small/filler 2>&- || true
      failures=0
      until as_user "$@" >&2; do failures=$((failures + 1)); truncate -s -16K $TOP/small/filler; [ $failures -lt 60 ]; done
      rm $TOP/small/filler
      [ $failures -gt 0 ] || [ $full = project -a $2 != changes ]
    }
    full=$1
    for n in 1 2 3; do head -c 40000 /dev/urandom >big$n; done
    before=$(sh $TOP/tree)
    squeeze sbx snapshot
    as_user sbx --cow . sh -c 'for n in 1 2 4; do head -c 50000 /dev/urandom >big$n; done; rm big3; git add -A; git commit -qm big'
    after=$(as_user sbx --cow . sh $TOP/tree)
    squeeze sbx changes apply
    [ "$(sh $TOP/tree)" = "$after" ]
    squeeze sbx undo --to 1
    [ "$(sh $TOP/tree)" = "$before" ]
    as_user sbx undo
    [ "$(sh $TOP/tree)" = "$after" ]
    git log -1 --format=%s; git status -s; git fsck --no-dangling)sh");
  for (const char* full : {"project", "store"}) {
    const Outcome outcome = sh_or_refusal(text_of("mkdir -p ../small; unshare -Urm sh ../full {}", full));
    EXPECT_TRUE(outcome.status == 0 && outcome.out == "big") << outcome;
    EXPECT_NE(outcome.err.find("No space left"), std::string::npos) << outcome;
  }
}

// Each version of a file is a word of its own, so a search tells whether it is still anywhere.
class RandomWork {
 public:
  explicit RandomWork(unsigned seed) : random_(seed) {}

  size_t below(size_t limit) { return random_() % limit; }

  std::string script() {
    std::string text =
        "put() { rm -rf $1; [ -d ${1%/*} ] || rm -f ${1%/*}; mkdir -p ${1%/*}; echo $2 >$1; }\nexec >/dev/null 2>&1\n";
    for (size_t left = 1 + below(5); left > 0; --left) text += operation() + '\n';
    return text + "true";
  }

 private:
  std::string operation() {
    constexpr const char* kPaths[] = {"./a", "./b", "./d", "./d/x", "./d/y", "./e/z"};
    const char* const path = kPaths[below(std::size(kPaths))];
    const std::string word = text_of("version{}", ++count_);
    switch (below(14)) {
      case 0: return text_of("rm -rf {}", path);
      case 1: return text_of("echo {} >{}", word, path);
      case 2: return text_of("mv {} {}", path, kPaths[below(std::size(kPaths))]);
      case 3: return text_of("git add {}", path);
      case 4:
      case 5: return text_of("put {} {}; git add -A; git commit -m {}", path, word, word);
      case 6: return text_of("git checkout -B branch{}", below(2));
      case 7: return below(2) == 0 ? "git stash -u" : "git reset --hard HEAD~";
      case 8: return below(2) == 0 ? text_of("git commit --amend -m {}", word) : text_of("git tag -f tag{}", below(2));
      case 9: return below(2) == 0 ? "git pack-refs --all" : "git checkout main";
      default: return text_of("put {} {}", path, word);
    }
  }

  std::mt19937 random_;
  unsigned count_ = 0;
};

// --gtest_random_seed=N tries other stories.
class RandomLosses : public InRepository, public ::testing::WithParamInterface<unsigned> {
 protected:
  std::string versions() const { return output_of("grep -r '^version' --exclude-dir=.git . | sort"); }

  void expect_no_loss(const std::string& command) {
    const std::string before = versions();
    const std::string refs = output_of("git for-each-ref --format='%(objectname) %(refname)' | grep -v stash");
    const std::string commits = output_of("git rev-list --all; git stash list --format=%H; git reflog --format=%H");
    const std::string wanted = output_of("sbx --cow . sh -c 'git log --branches --format=%H' 2>/dev/null");
    const std::string staged = output_of(
        "git diff --cached --name-only --no-renames --diff-filter=d | while read f; do git rev-parse :$f; done");
    const Outcome outcome = sh_or_refusal(command);
    const auto says = [&](const char* text) { return outcome.err.find(text) != std::string::npos; };
    const bool is_refused = says("nothing was applied") || says("nothing to undo");
    // An undo may find the user's directory where a file is to go.
    ASSERT_TRUE(outcome.status == 0 || is_refused || says("holds other files")) << outcome;
    const std::string kept = output_of("git rev-list --all --reflog; git fsck --no-dangling");
    for (const std::string_view commit : split(commits, "\n"))
      EXPECT_NE(kept.find(commit), std::string::npos) << outcome;
    for (const std::string_view ref : split(refs, "\n"))
      EXPECT_WORKS(text_of("git merge-base --is-ancestor {}", ref)) << outcome;
    const std::string blobs = output_of("git ls-files -s; git rev-list --all --objects");
    for (const std::string_view blob : split(staged, "\n")) EXPECT_NE(blobs.find(blob), std::string::npos) << outcome;
    if (is_refused) {
      EXPECT_EQ(versions(), before);
      return;
    }
    for (const std::string_view commit : split(command == "sbx undo" ? std::string_view() : wanted, "\n"))
      EXPECT_NE(kept.find(commit), std::string::npos) << "the sandbox's commit " << commit << outcome;
    const std::string after = versions();
    if (after == before) return;
    for (const std::string& expected : {before, after}) {
      ASSERT_WORKS("sbx undo");
      EXPECT_EQ(versions(), expected) << outcome;
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Seed, RandomLosses, ::testing::Range(0U, 6U));

TEST_P(RandomLosses, EveryVersionAndCommitOfTheHostIsInPlaceOrRecoverable) {
  RandomWork work(GetParam() + static_cast<unsigned>(GTEST_FLAG_GET(random_seed)) * 100);
  constexpr const char* kRunners[] = {"sbx --cow .", "sbx --cow .", "sbx --snapshot", ""};
  constexpr const char* kCommands[] = {"sbx changes apply", "sbx changes apply --force", "sbx undo"};
  std::string story;
  for (int round = 0; round < 6 && !HasFailure(); ++round) {
    for (size_t turns = 1 + work.below(3); turns > 0; --turns) {
      const std::string runner = kRunners[work.below(std::size(kRunners))];
      const std::string script = work.script();
      story += text_of("\n--- {}\n{}", runner, script.substr(script.find("2>&1") + 5));
      write("../script", script);
      ASSERT_WORKS(runner + " sh ../script; sleep 0.01");
    }
    const std::string command = kCommands[work.below(std::size(kCommands))];
    SCOPED_TRACE(story += "\n=== " + command);
    expect_no_loss(command);
  }
}

}  // namespace
}  // namespace sbx::testing
