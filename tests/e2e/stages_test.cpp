// Every kind of program gets the exact policy by the time main runs, and stage 1 before that.
#include "support/end_to_end.hpp"
#include "support/manual.hpp"

namespace sbx::testing {
namespace {

class Stages : public EndToEnd {
 protected:
  void SetUp() override { REQUIRE(landlock()); }

  void expect_exact_policy(const std::string& probe) {
    EXPECT_PRINTS("sbx -p stdio " + probe + " idle", "ok");
    EXPECT_DENIED("sbx -p stdio " + probe + " read note", "EPERM");
    EXPECT_DENIED("sbx -p stdio " + probe + " jit", "EACCES");
    EXPECT_DENIED("sbx -p 'stdio rpath' " + probe + " jit", "EACCES");
    EXPECT_PRINTS("sbx -p 'stdio prot_exec' " + probe + " jit", "ok");
    EXPECT_DENIED("sbx -p 'stdio rpath' " + probe + " exec $PREFIX/bin/probe-static", "EPERM");
    EXPECT_PRINTS("sbx -v note " + probe + " read note", "ok");
    EXPECT_DENIED("sbx -v note " + probe + " read $KEY", "EACCES");
    EXPECT_DENIED("sbx -v note " + probe + " read $(ls /lib/*/libc.so.6 | head -1)", "EACCES");
  }
};

TEST_F(Stages, Glibc) { expect_exact_policy("probe"); }
TEST_F(Stages, Static) { expect_exact_policy("probe-static"); }
TEST_F(Stages, StaticPie) { expect_exact_policy("probe-static-pie"); }

TEST_F(Stages, Musl) {
  REQUIRE(programs("musl-gcc"));
  write("probe.c", source_file("tests/probes/probe.c"));
  ASSERT_WORKS("musl-gcc probe.c -o musl");
  expect_exact_policy("./musl");

  // Its loader needs a descriptor only for the injector, and would run the program without.
  std::set<std::string> results;
  for (int limit = 3; limit < 8; ++limit) {
    const Outcome outcome = sh_or_refusal(text_of("sbx -p 'stdio rpath' -v . --limit open_files={} ./musl jit", limit));
    results.insert(outcome.err.find("open_files") != std::string::npos ? "refused" : outcome.out);
  }
  EXPECT_EQ(results, (std::set<std::string>{"refused", "EACCES"}));
}

TEST_F(Stages, AddressSanitizer) {
  REQUIRE(programs("gcc"));
  write("a.c",
        "#include <stdio.h>\n#include <stdlib.h>\nint main(void) {"
        "printf(\"%d %d\", !!fopen(getenv(\"KEY\"), \"r\"), !!getenv(\"LD_PRELOAD\")); }");
  ASSERT_WORKS("gcc -fsanitize=address a.c -o a");
  EXPECT_PRINTS("ASAN_OPTIONS=detect_leaks=0 sbx -p 'stdio rpath' -v /proc ./a", "0 0");
}

TEST_F(Stages, GoStillFindsItsAuxiliaryVector) {
  REQUIRE(programs("go gcc"));
  write("g.go",
        "package main\nimport \"C\"\nimport \"os\"\nfunc main() { _, e := os.Open(\"note\"); "
        "os.Stdout.WriteString(e.Error()) }");
  ASSERT_WORKS("go build g.go");
  for (const char* preload : {"", "LD_PRELOAD=libm.so.6"}) {
    EXPECT_PRINTS(text_of("{} sbx -p 'stdio thread' ./g", preload), "open note: operation not permitted");
  }
}

TEST_F(Stages, CodeBeforeMainGetsTheLoaderAllowanceAndNoMore) {
  REQUIRE(programs("gcc"));
  write("early.c", R"(
      #include <fcntl.h>
      #include <stdio.h>
      static int fd;
      static void look(int argc, char** argv) { fd = open(argv[1], O_RDONLY); }
      __attribute__((section(".preinit_array"), used)) static void* hook = look;
      int main(void) { puts(fd < 0 ? "denied" : "opened"); })");
  // A library that claims the first place takes it from the injector.
  write("first.c", R"(
      #include <fcntl.h>
      #include <unistd.h>
      __attribute__((constructor)) static void look(int argc, char** argv) {
        if (open(argv[1], O_RDONLY) >= 0) write(1, "early ", 6);
      })");
  ASSERT_WORKS(
      "gcc -shared -fPIC -Wl,-z,initfirst first.c -o ../vault/libfirst.so && "
      "gcc early.c -Wl,--no-as-needed,-rpath,$TOP/vault -L../vault -lfirst -o early");
  EXPECT_PRINTS("./early $KEY", "early opened");
  EXPECT_PRINTS("sbx -p stdio ./early $KEY", "denied");
  EXPECT_PRINTS("sbx -v . ./early $KEY", "denied");
  write("creat.json", R"({"promises": "stdio", "syscalls": {"allow": "creat"}})");
  write("closed.json", R"({"syscalls": {"deny": "open openat openat2"}})");
  EXPECT_PRINTS("sbx --policy creat.json ./early $KEY && sbx --policy closed.json ./early $KEY", "denied\ndenied");
}

TEST_F(Stages, NamingAFileAsALibraryDoesNotMakeItReadable) {
  EXPECT_DENIED("LD_PRELOAD=$KEY sbx --system-ro --ro $PREFIX probe read $KEY", "EACCES");
}

TEST_F(Stages, ALoadersConfigurationCannotLeadElsewhere) {
  REQUIRE(programs("musl-gcc"));
  write("probe.c", source_file("tests/probes/probe.c"));
  ASSERT_WORKS(
      "mkdir lib etc && cp /lib/ld-musl-*.so.1 lib && ln -s ../../vault etc/ld-musl-$(uname -m).path && "
      "musl-gcc probe.c -Wl,--dynamic-linker=$(echo $PWD/lib/*) -o musl");
  // With its loader and libraries granted, there is no stage 2 to cover for stage 1.
  EXPECT_PRINTS("sbx --system-ro --ro . ./musl read note", "ok");
  EXPECT_DENIED("sbx --system-ro --ro . ./musl read $KEY", "EACCES");
}

TEST_F(Stages, ASmallFileSizeLimitIsNoObstacle) { EXPECT_DENIED("ulimit -f 1; sbx -p stdio probe jit", "EACCES"); }

TEST_F(Stages, OwnLibrariesLoad) {
  REQUIRE(programs("gcc"));
  write("deep/inner.c", "int inner(void) { return 20; }");
  write("lib/outer.c", "int inner(void); int outer(void) { return inner() + 3; }");
  write("main.c", "int outer(void); int main(void) { return outer(); }");
  ASSERT_WORKS(
      "gcc -shared -fPIC deep/inner.c -o deep/libinner.so && gcc -shared -fPIC lib/outer.c -Ldeep -linner "
      "-o lib/libouter.so && gcc main.c -Llib -louter -Wl,-rpath-link,deep,-rpath,'$ORIGIN/lib' -o main");
  EXPECT_ENDS("LD_LIBRARY_PATH=deep sbx -p stdio ./main", 23, "");
  EXPECT_PRINTS("LD_PRELOAD=./deep/libinner.so sbx -p stdio printenv LD_PRELOAD", "./deep/libinner.so");
  EXPECT_ENDS("LD_LIBRARY_PATH=/proc/self/cwd/deep sbx --system-ro -v /proc ./main", 23, "");
}

TEST_F(Stages, LibrariesLoadWhereverTheLoaderFindsThem) {
  REQUIRE(programs("gcc"));
  write("real.c", "int answer(void) { return 23; }");
  write("stub.c", "int answer(void) { return 1; }");
  write("main.c", "int answer(void); int main(void) { return answer(); }");
  ASSERT_WORKS(
      "mkdir lib; gcc -shared -fPIC real.c -o lib/libreal.so && "
      "gcc -shared -fPIC stub.c -Wl,-F,libreal.so,-rpath,'$ORIGIN' -o lib/libfilter.so && "
      "gcc main.c -Llib -lfilter -Wl,-rpath,'$ORIGIN/lib' -o filtered && "
      "gcc main.c -Llib -lreal -Wl,-rpath,'$ORIGIN/lib' -o main");
  EXPECT_ENDS("sbx --profile strict ./filtered", 23, "");
  // Newer loaders do not look there, and then fail without the sandbox too.
  for (const char* variant : {"$(uname -m)", "tls/$(uname -m)"}) {
    ASSERT_WORKS(text_of("mkdir -p lib/{0}; mv $(find lib -name libreal.so) lib/{0}", variant));
    EXPECT_EQ(sh("sbx --profile strict ./main").status, sh("./main").status) << variant;
  }
}

TEST_F(Stages, AScriptNeedsNoPromiseToBeRead) {
  write("s", "#!/usr/bin/env sh\nread line <note || echo confined $1\n", 0755);
  EXPECT_PRINTS("sbx -p stdio ./s here", "confined here");
  EXPECT_PRINTS("sbx -v /dev/null ./s here", "confined here");
  EXPECT_PRINTS("sbx -v note ./s here", "");
}

TEST_F(Stages, ASetuidProgramGainsNothingAndStillGetsStageTwo) {
  REQUIRE(ordinary_user());
  const auto user = user_;
  REQUIRE(become_root());
  ASSERT_WORKS("cp $PREFIX/bin/probe suid && chmod 4755 suid && echo >closed && chmod 600 closed");
  user_ = user;
  EXPECT_PRINTS("./suid read closed", "ok");
  EXPECT_DENIED("sbx -p 'stdio rpath' ./suid read closed", "EACCES");
  EXPECT_DENIED("sbx -p 'stdio rpath' ./suid jit", "EACCES");
}

TEST_F(Stages, AProgramWithFileCapabilitiesIsRefused) {
  REQUIRE(become_root() + programs("setcap"));
  ASSERT_WORKS("cp $PREFIX/bin/probe capable && setcap cap_net_raw+p capable");
  EXPECT_REFUSES("sbx -p 'stdio rpath' ./capable idle", "file capabilities");
}

TEST_F(Stages, DamagedAndForeignProgramsAreRefused) {
  EXPECT_REFUSES("head -c 200 $PREFIX/bin/probe >cut; chmod +x cut; sbx -p stdio ./cut", "cut", "truncated");
  write("old", std::string("\177ELF\1\1\1") + std::string(60, '\0'), 0755);
  EXPECT_REFUSES("sbx -p stdio ./old", "32-bit");
}

TEST_F(Stages, TheInjectorFailsClosed) {
  const std::string preload = "LD_PRELOAD=$(find $PREFIX -name libsbinject.so) ";
  EXPECT_DENIED(preload + "SBX_POLICY=1:promises=stdio:end probe read note", "EPERM");
  EXPECT_REFUSES(preload + "probe idle", "SBX_POLICY is not set");
  EXPECT_REFUSES(preload + "SBX_POLICY=1:promises=stdio probe idle", "malformed");
  const std::string handoff = preload + "SBX_POLICY=stage2:09000000ffffffff0000000000000000:";
  EXPECT_REFUSES(handoff + ":end probe idle", "Landlock");
  for (const char* rest : {"", ":en", "06:end", "060000000000ff7g:end"})
    EXPECT_REFUSES(handoff + rest + " probe idle", "malformed");
}

TEST_F(Stages, TheInjectorIsFreestanding) {
  REQUIRE(programs("readelf nm"));
  set("LIBRARY", output_of("find $PREFIX -name libsbinject.so"));
  EXPECT_PRINTS("readelf -d $LIBRARY | grep -o -e NEEDED -e INITFIRST", "INITFIRST");
  EXPECT_PRINTS("nm -D $LIBRARY | tr -d ' '", "wenviron");
}

}  // namespace
}  // namespace sbx::testing
