// Stage 2 comes from its installed file where that is safe, and otherwise from memory. It never fails to come.
#include <sys/prctl.h>

#include "kernel/call.hpp"
#include "support/running.hpp"

namespace sbx::testing {
namespace {

class StageTwoFile : public WithRunningSandbox {
 protected:
  void SetUp() override {
    tester_ = user_;
    REQUIRE(landlock() + become_root());
    set("OWN", own_.at("prefix"));
    set("PATH", own_.at("prefix/bin:") + output_of("echo $PATH"));
    install_and("true");
    set("FILE", output_of("find $OWN -name libsbinject-stage2.so"));
  }

  // Installs sbx anew, as root's, and then has root run the script.
  void install_and(std::string_view script) {
    user_.reset();
    EXPECT_WORKS(
        text_of("rm -rf $OWN; mkdir -p $OWN/bin && (cd $PREFIX && cp --parents bin/sbx-launch "
                "$(find . -name libsbinject-stage2.so) $OWN) && chmod -R 755 $OWN && {}",
                script));
    user_ = tester_;
  }

  // Where the program's stage 2 was loaded from. The filter that it installs is what denies `jit`.
  std::string source_under(std::string_view launcher) const {
    EXPECT_DENIED(text_of("{} probe jit", launcher), "EACCES");
    return output_of(text_of("{} grep -om 1 -e memfd -e stage2 /proc/self/maps", launcher));
  }

  // A kernel that labels processes, or cannot say whether it does, always gets the copy in memory.
  static std::string at_best() {
    uint32_t room = 0;
    return prctl(PR_GET_SECCOMP) == 0 && kernel::call(459, 100, nullptr, &room, 0) == -EOPNOTSUPP ? "stage2" : "memfd";
  }

  static constexpr const char* kLaunch = "sbx-launch -p 'stdio rpath'";

  std::optional<uid_t> tester_;
  const Scratch own_;
};

TEST_F(StageTwoFile, IsUsedOnlyIfItIsRootsAloneAndTheSame) {
  EXPECT_EQ(source_under(kLaunch), at_best());
  for (const char* change :
       {"chmod g+w $FILE", "chmod o+w ${FILE%/*}", "chown 12345 $FILE", "chown 12345 $OWN", "rm $FILE",
        "mv $FILE $OWN/a && ln -s $OWN/a $FILE", "echo >>$FILE", "truncate -s 4096 $FILE", ": >$FILE",
        "sed -i s/SBX_POLICY/SBX_POLICZ/ $FILE", "rm $FILE && mkfifo -m 644 $FILE"}) {
    install_and(change);
    EXPECT_EQ(source_under(kLaunch), "memfd") << change;
  }
}

TEST_F(StageTwoFile, IsUsedOnlyIfTheLoaderCanMapIt) {
  REQUIRE(namespaces() + programs("unshare mount"));
  EXPECT_EQ(source_under(text_of("{} -v /proc -v $OWN", kLaunch)), at_best());
  EXPECT_EQ(source_under(text_of("{} -v /proc", kLaunch)), "memfd");
  EXPECT_DENIED(text_of("{} -v /proc probe read $FILE", kLaunch), "EACCES");
  EXPECT_EQ(source_under(text_of("{} --hide $FILE", kLaunch)), "memfd");

  install_and("chmod 700 $FILE");
  user_.reset();
  EXPECT_EQ(source_under(kLaunch), at_best());
  EXPECT_EQ(source_under(text_of("{} --uid 12345 --gid 12345", kLaunch)), "memfd");
  write("../noexec", "mount --bind -o noexec ${FILE%/*} ${FILE%/*} && exec \"$@\"");
  EXPECT_EQ(source_under(text_of("unshare -m sh ../noexec {}", kLaunch)), "memfd");
}

TEST_F(StageTwoFile, IsNotReliedOnWithoutProc) {
  REQUIRE(namespaces() + programs("unshare mount"));
  install_and("cd $PREFIX && cp --parents $(find . -name libsbinject.so) $OWN");
  user_.reset();
  write("../bare", "mount -t tmpfs none /proc && ulimit -n 20 && exec \"$@\"");
  EXPECT_DENIED(text_of("unshare -m sh ../bare {} probe jit", kLaunch), "EACCES");
}

TEST_F(StageTwoFile, LeavesNoDescriptorAndTakesNone) {
  EXPECT_PRINTS(text_of("{} ls /proc/self/fd | xargs", kLaunch), "0 1 2 3");
  EXPECT_PRINTS(text_of("bash -c \"{} cat /dev/fd/{} {}<note\"", kLaunch, SBX_STAGE_TWO_FD, SBX_STAGE_TWO_FD),
                "a note");
  EXPECT_EQ(source_under(text_of("ulimit -n 20; {}", kLaunch)), "memfd");
}

TEST_F(StageTwoFile, MayVanishJustBeforeTheLoaderOpensIt) {
  REQUIRE(programs("strace"));
  const std::string traced = text_of(" -o ../calls -e trace=openat {} probe jit", kLaunch);
  EXPECT_DENIED("strace -P $FILE -e inject=openat:error=ENOENT:when=2+" + traced, "EACCES");
  EXPECT_EQ(read("../calls").find("INJECTED") != std::string::npos, at_best() == "stage2");

  // Otherwise the loader does not even look for the descriptor.
  EXPECT_DENIED("strace" + traced, "EACCES");
  EXPECT_EQ(read("../calls").find("/proc/self/fd") == std::string::npos, at_best() == "stage2");
}

TEST_F(StageTwoFile, MayBeUpgradedWhileASandboxRuns) {
  const auto launcher =
      start("mkfifo never; exec sbx-launch --name $NAME --deny prot_exec sh -c ':>up; read line <never'");
  ASSERT_TRUE(eventually([&] { return exists("up"); }));
  EXPECT_EQ(source_under("sbx exec -s $NAME --"), at_best());
  install_and("echo >>$FILE");
  EXPECT_EQ(source_under("sbx exec -s $NAME --"), "memfd");
}

}  // namespace
}  // namespace sbx::testing
