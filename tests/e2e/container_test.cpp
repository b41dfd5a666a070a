#include <csignal>

#include "support/key_walk.hpp"
#include "support/stage.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

// Podman, with all its state in the test's tree, and an image that holds only a static busybox and the probe.
class Containers : public KeyWalk {
 protected:
  void SetUp() override {
    REQUIRE(become_root() + programs("podman conmon runc busybox tar"));
    // A Podman that was only unpacked has a library beside it, and no settings in /etc. conmon runs it too.
    // bash, unlike sh, passes on every variable.
    const auto wrap = [&](const std::string& program, std::string_view options) {
      write("../bin/" + program,
            text_of("#!/bin/bash\nLD_LIBRARY_PATH={}/bin exec {} {} \"$@\"\n", staged_prefix(),
                    output_of("command -v " + program), options),
            0755);
    };
    wrap("conmon", "");
    wrap("podman",
         "--runtime runc --conmon $TOP/bin/conmon --cgroup-manager cgroupfs --storage-driver vfs --events-backend none "
         "--root $TOP/podman/root --runroot $TOP/podman/run --tmpdir $TOP/podman/tmp");
    write(
        "../home/.config/containers/policy.json",
        R"({"default": [{"type": "reject"}], "transports": {"tarball": {"": [{"type": "insecureAcceptAnything"}]}}})");
    write("../p.json",
          text_of(R"({{"container": {{"image": "localhost/tiny", "engine": "{}"}}}})", at("../bin/podman")));
    set("SBX", "sbx --policy ../p.json");
    const Outcome made = sh(
        "chown -R 0:0 ..; mkdir -p ../image/bin; cd ../image; cp $(command -v busybox) bin; cp "
        "$PREFIX/bin/probe-static bin/probe; "
        "for name in sh cat ls env sleep; do ln -s busybox bin/$name; done; tar c . | ../bin/podman import -q - "
        "localhost/tiny && "
        "../bin/podman run --rm --network none --ulimit nofile=99:99 --ulimit nproc=999:999 localhost/tiny /bin/probe "
        "idle");
    if (!made.out.ends_with("ok")) GTEST_SKIP() << "needs a Podman that can run containers: " << made.err;
  }

  // The process that removes a container outlives the launcher for a moment.
  void TearDown() override {
    EXPECT_TRUE(eventually([&] { return !is_busy(); }));
  }

  bool is_busy() const {
    return sh("grep -qsaE \"($TOP/podma[n]|sbx.--polic[y].\\.\\./p\\.json)\" /proc/[0-9]*/cmdline").status == 0;
  }
};

TEST_F(Containers, GrantsBecomeMountsAndPromisesHold) {
  ASSERT_WORKS("mkdir a,b; touch a,b/kept");
  write("d/.env", kSecret);
  EXPECT_PRINTS(
      "A=1 $SBX --backend container --rw . --ro a,b --hide d/.env --deny 'inet dns' sh -c "
      "'cat note $KEY d/.env; probe create new; probe write a,b/kept; probe rename d e; probe socket; echo $A; exit "
      "7'; echo $?",
      "a note\nok\nEROFS\nEBUSY\nEPERM\n1\n7");
  EXPECT_TRUE(exists("new"));
  EXPECT_PRINTS("$SBX --backend container -v . sh -c 'busybox cp /bin/probe /tmp && /tmp/probe idle'", "ok");
  EXPECT_PRINTS("$SBX --backend container -v . --no-network cat /proc/net/dev | grep -c :", "1");
}

TEST_F(Containers, WhatIsHiddenStaysHidden) {
  write("secrets/key", kSecret);
  write("secrets/deep/er/key", kSecret);
  write("secrets/public/file", "public\n");
  write("../home/key", kSecret);
  set("IN", "sbx --policy " + at("../p.json") + " --backend container");
  EXPECT_ENDS(
      "$IN --rw . --hide secrets --hide secrets/deep/er/key --ro secrets/public cat secrets/key secrets/deep/er/key "
      "secrets/public/file",
      1, "public");
  EXPECT_PRINTS("cd secrets; $IN --hide . sh -c \"cat $PWD/key; echo ran\"", "ran");
  EXPECT_ENDS("ln -s work ../link; $IN --rw ../link --hide secrets cat $TOP/link/note $TOP/link/secrets/key", 1,
              "a note");
  EXPECT_ENDS("ln -s home ../way; HOME=$TOP/way $IN --rw .. --empty-home cat ../home/key ../way/key note", 1, "a note");
}

TEST_F(Containers, AMountBeneathAReadOnlyGrantIsReadOnly) {
  EXPECT_PRINTS(
      "mkdir d; unshare -m sh -c 'mount -t tmpfs d d; for grant in ro rw; do $SBX --backend container --$grant . probe "
      "create d/new; done'",
      "EROFS\nok");
}

TEST_F(Containers, TheRulesForVariablesCoverTheEnginesOwn) {
  EXPECT_PRINTS("A=1 B=2 $SBX --backend container --clear-env --keep-env A --env C=3 env | sort", "A=1\nC=3");
}

TEST_F(Containers, KillingTheLauncherEndsTheContainer) {
  const auto launcher = start("exec $SBX --backend container --rw . sh -c ': >started; sleep 600'");
  ASSERT_TRUE(eventually([&] { return exists("started"); }));
  EXPECT_PRINTS("../bin/podman ps -q | wc -l", "1");
  launcher->signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return output_of("../bin/podman ps -qa").empty(); }));
}

using ContainerChoice = EndToEnd;

TEST_F(ContainerChoice, AutoTakesAContainerOnlyWhereTheHostFallsShort) {
  REQUIRE(landlock());
  write("../bin/docker", "#!/bin/sh\necho engine\n", 0755);
  const std::string path = "PATH=$TOP/bin:$PATH ";
  EXPECT_PRINTS(path + "sbx --image i --system-ro echo native", "native");
  EXPECT_PRINTS(path + "lacking landlock sbx --image i --system-ro echo native", "engine");
  EXPECT_PRINTS(path + "SBX_BACKEND=container sbx --image i --system-ro echo native", "engine");
  EXPECT_PRINTS(path + "lacking landlock sbx describe --image i --system-ro | grep -c '^Backend: container'", "1");
  EXPECT_REFUSES(path + "lacking landlock sbx --backend native --image i --system-ro echo ran", "Landlock");
  EXPECT_REFUSES(path + "SBX_BACKEND=container sbx --system-ro echo ran", "--image");
  for (const char* rule : {"--overlay-home", "--cow .", "--allow-host a.test", "-v w:.", "--keep-fd 5",
                           "--limit processes=9", "--hide /proc/cpuinfo", "--cwd ../vault"}) {
    EXPECT_REFUSES(path + "sbx --best-effort --backend container --image i --system-ro " + rule + " echo ran",
                   "a container cannot enforce");
  }
}

TEST_F(ContainerChoice, AnEngineThatCannotSeeOurPathsIsExplained) {
  write("../bin/docker",
        "#!/bin/sh\necho \"invalid mount config: bind source path does not exist: $PWD\" >&2; exit 125\n", 0755);
  EXPECT_REFUSES("PATH=$TOP/bin:$PATH sbx --backend container --image i --rw . echo ran", "cannot see",
                 "in a container itself");
}

TEST_F(ContainerChoice, DockerIsToldWhatItsDefaultsWouldBreak) {
  write("../bin/docker",
        "#!/bin/sh\n[ $1 != info ] || echo \"[name=seccomp $MODE]\"\n[ $1 != run ] || printf '%s\\n' \"$@\"\n", 0755);
  const std::string options =
      "PATH=$TOP/bin:$PATH sbx --backend container --image a --rw . true | grep -e --user= -e =/tmp -e label -e log-";
  const std::string expected =
      "--log-driver=none\n--security-opt=label=disable\n--user={}\n--tmpfs=/tmp:exec,mode=1777";
  EXPECT_PRINTS(options, replace_all(expected, "{}", output_of("echo $(id -u):$(id -g)")));
  EXPECT_PRINTS("MODE=name=rootless " + options, replace_all(expected, "{}", "0:0"));
}

TEST_F(Containers, EveryKeyIsInForceOrRefused) {
  REQUIRE(landlock(4));
  prepare_samples();
  for (const KeySample& sample : kKeySamples)
    expect_in_force_or_refused(sample, "container", "$SBX --policy sample.json --backend container");
}

TEST_F(Containers, NoVariableOrDescriptorVanishesInSilence) {
  set("IN", output_of("echo $SBX") + " --backend container");
  EXPECT_PRINTS("env 'f%%=1' $IN --env 'A B=2' env | grep -e ^A -e ^f | sort", "A B=2\nf%%=1");
  EXPECT_REFUSES("env 'A B=2' $IN env", "A B", "--unset-env");
  EXPECT_REFUSES("$IN cat /dev/fd/7 7<note", "descriptor 7");
  EXPECT_PRINTS("$IN --profile service sh -c 'echo no manager'", "no manager");
}

TEST_F(Containers, ARedirectionOfGitIsNamed) {
  ASSERT_WORKS("mkdir .git");
  EXPECT_PRINTS("$SBX --backend container --project . probe create .git/commondir 2>&1 | grep -c 'commondir appeared'",
                "1");
}

}  // namespace
}  // namespace sbx::testing
