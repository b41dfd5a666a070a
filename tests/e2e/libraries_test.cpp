// The installed headers, libraries and Python module, used as a new user would.
#include "support/end_to_end.hpp"
#include "support/manual.hpp"

namespace sbx::testing {
namespace {

class Libraries : public EndToEnd {
 protected:
  void SetUp() override {
    REQUIRE(landlock() + programs("gcc g++ pkg-config python3"));
    set("LD_LIBRARY_PATH", output_of("dirname $(find $PREFIX -name libsbx.so)"));
    set("PKG_CONFIG_PATH", output_of("dirname $(find $PREFIX -name sbx.pc)"));
    set("PYTHONPATH", output_of("find $PREFIX -name '*-packages'"));
  }

  Verdict builds(const std::string& example, std::string_view libraries = "$(pkg-config --libs sbx)") {
    write(example, source_file("docs/examples/" + example));
    const char* const compiler = example.ends_with(".c") ? "gcc" : "g++ -std=c++17";
    return works(
        text_of("{} -Wall -Wextra -Werror {} -o example $(pkg-config --cflags sbx) {}", compiler, example, libraries));
  }

  Verdict python_prints(const std::string& program, std::string_view expected) {
    write("t.py",
          "import os, signal, socket, sys, threading\nfrom sbx import *\n"
          "def fails(action, *arguments):\n"
          "    try: action(*arguments)\n"
          "    except Exception as error: return type(error).__name__\n" +
              program);
    return prints("python3 -Bu t.py", expected);
  }
};

TEST_F(Libraries, OnlyVersionedFunctionsAreExported) {
  REQUIRE(programs("nm"));
  EXPECT_PRINTS(
      "nm -D --defined-only $LD_LIBRARY_PATH/libsbx.so | awk '{print $3}' | grep -v '^sbx_.*@@SBX_1$' | xargs",
      "SBX_1 pledge@@SBX_1 unveil@@SBX_1");
}

TEST_F(Libraries, AServerNarrowsInThreePhases) {
  REQUIRE(programs("curl"));
  ASSERT_TRUE(builds("phased_server.c"));
  EXPECT_PRINTS("./example note | { read port; curl -s 127.0.0.1:$port; cat; }",
                "a note\nfiles: denied, sockets: denied");
}

TEST_F(Libraries, PluginsOnlyCompute) {
  ASSERT_TRUE(builds("plugin_runner.cpp"));
  write("nosy", text_of("#!/bin/sh\nread key <{} && echo $key", top_.at("vault/key")), 0755);
  EXPECT_PRINTS("./example note cat ./nosy", "a note\ncat: status 0\n./nosy: status 2");
}

TEST_F(Libraries, AStaticallyLinkedManagerRestartsWhatFails) {
  ASSERT_TRUE(builds("process_manager.c", "-static $(pkg-config --static --libs sbx)"));
  write("p.json", R"({"extends": "readonly", "paths": {"note": "r"}})");
  write("nosy", "#!/bin/sh\nread key <$KEY", 0755);
  EXPECT_PRINTS("./example p.json ./nosy true | sort | uniq -c | xargs", "3 ./nosy failed 1 true finished");
}

TEST_F(Libraries, ABuildStepReadsOnlyWhatItDeclared) {
  REQUIRE(namespaces());
  write("step.py", source_file("docs/examples/build_step.py"));
  write("a.c", "#include \"a.h\"\n");
  write("a.h", "int a;\n");
  EXPECT_PRINTS("python3 -B step.py --input a.c --output out -- gcc -c a.c -o out/a.o; echo $?; ls out", "1");
  EXPECT_PRINTS("python3 -B step.py --input a.c --input a.h --output out -- gcc -c a.c -o out/a.o && ls out", "a.o");
}

TEST_F(Libraries, TheManualsPythonWorks) {
  write("quick.py", example_in("docs/libraries.md", "quick.py"));
  EXPECT_PRINTS("env -u LD_LIBRARY_PATH python3 -B quick.py", "a note\ndenied");
}

TEST_F(Libraries, PythonRaisesTheUsualExceptions) {
  EXPECT_TRUE(python_prints(R"(
print(fails(Sandbox, "stdoi"), fails(Sandbox().see, "a\0b"), fails(Sandbox.from_file, "absent"), fails(Sandbox.from_profile, "absent"))
print(fails(Sandbox().run, ["true"]), fails(Sandbox("stdio").run, "true"), fails(Sandbox(paths=["absent"]).run, ["true"]))
print(fails(Sandbox("stdio").run, ["absent"]), fails(Sandbox("stdio").run, ["./note"])))",
                            "ValueError ValueError ValueError ValueError\nValueError ValueError "
                            "ValueError\nFileNotFoundError PermissionError"));
}

TEST_F(Libraries, PythonSpawnsAndCopies) {
  REQUIRE(namespaces());
  write("../home/.key", kSecret);
  EXPECT_TRUE(python_prints(R"py(
base = Sandbox(profile=Profile("mine", overlay_home=True, masks=[".key"]))
offline = base.copy().deny("inet", "dns")
print(base.run(["probe", "socket"]), offline.run(["probe", "socket"]), base.run(["cat", os.path.expanduser("~/.key")]))
with open("out", "w") as out: base.run(["sh", "-c", "echo $A $PWD"], env={"A": "a"}, cwd="/usr", fds={1: out.fileno()})
child = base.spawn(["sleep", "100"])
child.signal(signal.SIGTERM)
print(open("out").read().strip(), child.wait(), "stdio" in PROFILES["strict"].promises, "inet" in offline.json()))py",
                            "ok\nEPERM\n0 1 1\na /usr 143 True True"));
}

TEST_F(Libraries, PythonPledgesAndUnveils) {
  EXPECT_TRUE(python_prints(R"(
unveil("note", "r")
pledge("stdio rpath")
print(fails(open, "note"), fails(open, os.environ["KEY"]), fails(pledge, "stdio inet"), fails(pledge, "odd")))",
                            "None PermissionError PermissionError ValueError"));
}

TEST_F(Libraries, EnteringViewsFallsBackOrRefuses) {
  write("t.py",
        "import socket, sbx\nsbx.Sandbox().option('--no-network').enter()\n"
        "try: socket.socket()\nexcept PermissionError: print('denied')\n"
        "try: sbx.Sandbox().private_tmp().enter()\nexcept OSError as e: print('private_tmp' in str(e))");
  EXPECT_PRINTS("lacking namespaces python3 -B t.py", "denied\nTrue");
}

}  // namespace
}  // namespace sbx::testing
