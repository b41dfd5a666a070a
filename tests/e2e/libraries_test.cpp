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
      "nm -D --defined-only $LD_LIBRARY_PATH/libsbx.so | awk '{print $3}' | grep -v '^sbx_.*@@SBX_[12]$' | xargs",
      "SBX_1 SBX_2 pledge@@SBX_1 unveil@@SBX_1");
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

TEST_F(Libraries, TheManualsCaptureWorks) {
  REQUIRE(namespaces());
  write("capture.py", example_in("docs/libraries.md", "capture.py"));
  EXPECT_PRINTS("python3 -B capture.py", "exit 0 b'cba'\noutput\nsignal");
}

TEST_F(Libraries, CmakeFindsBothInAPrefixThatWasMoved) {
  REQUIRE(programs("cmake make"));
  write("process_manager.c", source_file("docs/examples/process_manager.c"));
  write("CMakeLists.txt", example_in("docs/embedding.md", "CMakeLists.txt") +
                              "add_executable(alone process_manager.c)\ntarget_link_libraries(alone sbx::static)\n"
                              "find_package(sbx 99 QUIET)\nif(sbx_FOUND)\nmessage(FATAL_ERROR \"too old\")\nendif()\n");
  write("p.json", R"({"extends": "readonly", "limits": {"timeout": 100}})");
  EXPECT_PRINTS(
      "unset LD_LIBRARY_PATH; { cmake -B out -DCMAKE_PREFIX_PATH=$PREFIX && cmake --build out; } >&2 && "
      "out/manager p.json true && out/alone p.json true",
      "true finished\ntrue finished");
}

TEST_F(Libraries, AJudgeGivesEachVerdict) {
  REQUIRE(namespaces());
  write("judge.py", source_file("docs/examples/judge.py"));
  write("each.c", R"(#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
char* volatile kept;
int main(void) {
  switch (getchar()) {
    case 'a': return puts("42") < 0;
    case 'b': return puts("41") < 0;
    case 'c': return 3;
    case 'd': return *kept;
    case 'e': for (;;) kept++;
    case 'f': return sleep(100);
    case 'g': for (int i = 0; i < 500; ++i) kept = memset(malloc(1 << 20), 1, 1 << 20); return sleep(100);
    case 'h': for (;;) puts("42");
    default: return socket(AF_INET, SOCK_STREAM, 0);
  }
})");
  ASSERT_WORKS(
      "for c in a b c d e f g h i; do echo $c >$c.in; echo 42 >$c.out; done; echo '#include \"'$PWD/a.out'\"' >nosy.h; "
      "printf 'int main(void) { return\\n%s\\n; }' \"$(cat nosy.h)\" >nosy.c; gcc -fsyntax-only nosy.c");
  set("JUDGE", "lacking cgroups python3 -B judge.py --best-effort");
  EXPECT_PRINTS("ulimit -c 0; $JUDGE each.c a b c d e f g h i | cut -d, -f1; $JUDGE nosy.c a 2>said",
                "a: accepted\nb: wrong answer\nc: runtime error\nd: runtime error\ne: time limit exceeded\n"
                "f: idleness limit exceeded\ng: memory limit exceeded\nh: output limit exceeded\n"
                "i: forbidden call (socket)\ncompilation error");
}

TEST_F(Libraries, ACapturedSandboxEndsWithItsCallerEvenIfItIsStopped) {
  for (const char* streams : {"{}", "{1: 2, 2: 2}"}) {
    write("caller.py", text_of("from sbx import Sandbox\nSandbox().deny('inet').capture("
                               "['sh', '-c', 'echo $$ >new; mv new pid; kill -STOP $$'], fds={})",
                               streams));
    const auto caller = start("exec python3 caller.py");
    ASSERT_TRUE(eventually([&] { return sh("grep -s ') T ' /proc/$(cat pid)/stat").status == 0; }));
    kill(caller->pid(), SIGKILL);
    EXPECT_TRUE(eventually([&] { return sh("[ -e /proc/$(cat pid) ]").status != 0; })) << streams;
    ASSERT_WORKS("rm pid");
  }
}

TEST_F(Libraries, AsyncCapturesRunSideBySideAndEndWhenCancelled) {
  EXPECT_TRUE(python_prints(R"py(
import asyncio, concurrent.futures
box = Sandbox().deny("inet").prepare()
async def until(name):
    while not os.path.exists(name): await asyncio.sleep(0.01)
async def main():
    asyncio.get_running_loop().set_default_executor(concurrent.futures.ThreadPoolExecutor(1))
    waiting = "echo $$ >pid$0; mv pid$0 $0; until [ -e go ]; do sleep 0.02; done; cat"
    tasks = [asyncio.create_task(box.capture_async(["sh", "-c", waiting, name], input=name.encode())) for name in "abc"]
    for name in "abc": await until(name)
    tasks[0].cancel()
    await asyncio.wait(tasks[:1])
    print(tasks[0].cancelled(), os.path.exists("/proc/" + open("a").read().strip()))
    open("go", "w").close()
    print([outcome.stdout for outcome in await asyncio.gather(*tasks[1:])])
asyncio.run(main())
print(fails(asyncio.run, box.capture_async(["absent"])), fails(os.wait)))py",
                            "True False\n[b'b', b'c']\nFileNotFoundError ChildProcessError"));
}

TEST_F(Libraries, PythonHearsLateWarningsAndEndsAnInterruptedCapture) {
  EXPECT_TRUE(python_prints(R"py(
import warnings
with warnings.catch_warnings(record=True) as heard:
    outcome = Sandbox().option("--limit", "cpu_seconds=0.1").capture(["hog", "spin"])
print(outcome.end, outcome.status, outcome.signal, *[one.message for one in heard])
box = Sandbox().deny("inet")
signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
signal.alarm(1)
print(fails(box.capture, ["sleep", "1000"]), fails(os.wait), fails(lambda: box.capture(["cat"], input="text"))))py",
                            "cpu None 9 a process was killed at the limit of cpu_seconds\n"
                            "ZeroDivisionError ChildProcessError ValueError"));
}

TEST_F(Libraries, ASupervisorIsTheInstalledLauncherOnlyIfThatIsOfTheSameBuild) {
  write("t.py",
        "import os, sbx\nchild = sbx.Sandbox().option('--timeout', '100').spawn(['sleep', '100'])\n"
        "print(os.readlink(f'/proc/{child.pid}/exe'))\nchild.signal(9)\nchild.wait()");
  EXPECT_PRINTS("python3 -B t.py", output_of("echo $PREFIX/bin/sbx-launch"));
  EXPECT_PRINTS(
      "mkdir -p own/bin; cp -a $PREFIX/lib* own; cp /bin/true own/bin/sbx-launch; "
      "PYTHONPATH=$(find $PWD/own -name '*-packages') python3 -B t.py >said && ! grep own/ said",
      "");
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
print(fails(open, "note"), fails(open, os.environ["KEY"]), fails(pledge, "stdio inet"), fails(pledge, "odd"))
print(fails(open, "/usr/share/zoneinfo/Asia/Tokyo")))",
                            "None PermissionError PermissionError ValueError\nPermissionError"));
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
