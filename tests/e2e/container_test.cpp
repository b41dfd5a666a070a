#include "support/end_to_end.hpp"

namespace sbx::testing {
namespace {

// Podman, with all its state in the test's tree, and an image that holds only a static busybox and the probe.
class Containers : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(become_root() + programs("podman runc busybox tar"));
    write("../bin/podman",
          "#!/bin/sh\nexec /usr/bin/podman --runtime runc --cgroup-manager cgroupfs --storage-driver vfs "
          "--events-backend none "
          "--root $TOP/podman/root --runroot $TOP/podman/run --tmpdir $TOP/podman/tmp \"$@\"\n",
          0755);
    write("../p.json",
          text_of(R"({{"container": {{"image": "localhost/tiny", "engine": "{}"}}}})", at("../bin/podman")));
    set("SBX", "sbx --policy ../p.json");
    const Outcome made = sh(
        "chown -R 0:0 ..; mkdir -p ../image/bin; cd ../image; cp $(command -v busybox) bin; cp "
        "$PREFIX/bin/probe-static bin/probe; "
        "for name in sh cat; do ln -s busybox bin/$name; done; tar c . | ../bin/podman import -q - localhost/tiny && "
        "../bin/podman run --rm --network none --ulimit nofile=99:99 --ulimit nproc=999:999 localhost/tiny /bin/probe "
        "idle");
    if (!made.out.ends_with("ok")) GTEST_SKIP() << "needs a Podman that can run containers: " << made.err;
  }
};

TEST_F(Containers, GrantsBecomeMountsAndPromisesHold) {
  write("a,b/kept", "");
  write("d/.env", kSecret);
  EXPECT_PRINTS(
      "A=1 $SBX --backend container --rw . --ro a,b --hide d/.env --deny 'inet dns' sh -c "
      "'cat note $KEY d/.env; probe create new; probe write a,b/kept; probe rename d e; probe socket; echo $A; exit "
      "7'; echo $?",
      "a note\nok\nEROFS\nEBUSY\nEPERM\n1\n7");
  EXPECT_TRUE(exists("new"));
  EXPECT_PRINTS("$SBX --backend container -v . --no-network cat /proc/net/dev | grep -c :", "1");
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
  for (const char* rule : {"--overlay-home", "--cow .", "--allow-host a.test", "-v w:.", "--keep-fd 5"}) {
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

}  // namespace
}  // namespace sbx::testing
