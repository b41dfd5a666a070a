// Each system call of a launch fails in turn. Every time, the program never starts or is fully confined.
#include <set>

#include "support/end_to_end.hpp"
#include "support/listener.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

class Faults : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(landlock());
    set("PORT", std::to_string(server_.port));
    if (sh("failing 0 9999 1 probe idle").out != "ok") GTEST_SKIP() << "needs ptrace";
  }

  // `forbidden` is operations for `probe each`, which all succeed without the sandbox.
  void sweep(const std::string& options, const std::string& forbidden, int error, const char* probe = "probe") {
    const std::string program = text_of("{} each descriptor 7 {} 7<note", probe, forbidden);
    const std::string bare = output_of(program);
    for (const std::string_view result : split(bare, "\n")) ASSERT_EQ(result, "ok") << bare;
    const size_t operations = split(bare, "\n").size();
    std::set<std::string> failed;
    for (int process = 0, call = 1; call > 0; ++process) {
      for (call = 0;; ++call) {
        const Outcome outcome = sh_or_refusal(
            text_of("ulimit -c 0; exec failing {} {} {} sbx {} {} 3>../call", process, call, error, options, program));
        const std::string name = read("../call");
        EXPECT_EQ(outcome.status, 0) << "it hangs after a failed " << name << outcome;
        EXPECT_EQ(outcome.out.find("ok"), std::string::npos) << "it is weaker after a failed " << name << outcome;
        if (name.empty()) {
          ASSERT_EQ(split(outcome.out, "\n").size(), operations) << "it no longer runs without a fault" << outcome;
          break;
        }
        failed.insert(name);
        ++faults_;
      }
    }
    EXPECT_TRUE(failed.contains("seccomp") && failed.contains("landlock_restrict_self")) << join(failed, " ");
    RecordProperty("faults", faults_);
  }

  TcpListener server_;
  int faults_ = 0;
};

TEST_F(Faults, InBothStages) {
  for (const int error : {ENOMEM, EPERM, EINTR})
    sweep("-p 'stdio rpath' -v .", "read $KEY write note tcp $PORT jit - read $PREFIX/bin/probe", error);
}

TEST_F(Faults, WithTheInstalledStageTwo) {
  sweep("-p 'stdio rpath' -v $PREFIX", "read $KEY write note tcp $PORT jit -", ENOMEM);
}

TEST_F(Faults, BeforeAStaticProgram) {
  sweep("--deny inet --system-ro", "read $KEY tcp $PORT", ENOMEM, "probe-static");
}

TEST_F(Faults, InViewsWithoutASupervisor) {
  REQUIRE(namespaces());
  write("app/.env", "");
  for (const int error : {ENOMEM, EIO}) {
    sweep("--readonly-root -d app --hide './**/.env' --hide '../vault?' --no-network --private-tmp",
          "read $KEY read app/.env write note tcp $PORT", error);
  }
}

TEST_F(Faults, WhileAHelperMakesTheNamespaces) {
  REQUIRE(namespaces());
  sweep("--pid-ns --no-network --readonly-root", "write note tcp $PORT signal $$", ENOMEM);
}

TEST_F(Faults, AnInitThatCannotKillStillEndsItsNamespace) {
  REQUIRE(namespaces());
  write("../armed", "kill");
  EXPECT_PRINTS("failing ../armed 0 13 sbx --pid-ns sh -c 'sleep 1000 & echo ran' 3>../call", "ran");
  EXPECT_EQ(read("../call"), "kill");
}

// The launcher is stopped while it plans, by which time the helper may have copied the mounts.
TEST_F(Faults, AMountThatIsMadeWhilePlanningIsSeen) {
  REQUIRE(namespaces() + ordinary_user() + programs("strace unshare setpriv"));
  write("place/file", "beneath");
  write("../mount", R"sh(
    setpriv --ambient-caps=-all --inh-caps=-all strace -o ../calls -e inject=getcwd:signal=STOP:when=1 \
      sh -c 'echo $$ >../pid; exec sbx --pid-ns --no-network cat place/file' &
    until grep -qs 'stopped by SIGSTOP' ../calls; do sleep 0.02; done
    mount -t tmpfs none place && echo mounted >place/file
    kill -CONT $(cat ../pid); wait)sh");
  EXPECT_PRINTS("unshare -Umc --keep-caps sh ../mount", "mounted");
}

TEST_F(Faults, UnderAnAgentsProfile) {
  REQUIRE(namespaces());
  for (const char* file : {".git/config", ".git/hooks/a", "../home/.ssh/id", "../home/other/a", "../home/.a_history"})
    write(file, "");
  write("../home/.yarnrc.yml", "a file that cannot be filtered");
  sweep("--profile claude --allow-host a.test",
        "read $KEY read ~/.ssh/id read ~/other/a read ~/.a_history write .git/hooks/a read ~/.yarnrc.yml "
        "tcp $PORT signal $$",
        ENOMEM);
}

}  // namespace
}  // namespace sbx::testing
