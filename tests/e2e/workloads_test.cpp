// Real programs do real work under their smallest promise sets. docs/policy.md lists the same sets.
#include "support/end_to_end.hpp"
#include "support/web_server.hpp"

namespace sbx::testing {
namespace {

class Workloads : public EndToEnd, public ::testing::WithParamInterface<const char*> {
 protected:
  void expect_output(std::string_view promises, std::string_view command, std::string_view expected) {
    const Outcome outcome = sh(text_of("sbx --penalty {} -p 'stdio rpath {}' -- {}", GetParam(), promises, command));
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.out, expected) << outcome;
    EXPECT_EQ(outcome.err, "") << outcome;
  }
};

INSTANTIATE_TEST_SUITE_P(Under, Workloads, ::testing::Values("eperm", "kill"),
                         [](const auto& run) { return run.param; });

TEST_P(Workloads, Coreutils) {
  REQUIRE(programs("bash"));
  expect_output("", "find . -name note -size -2", "./note");
  expect_output("wpath cpath fattr", "cp -a note copy", "");
  expect_output("wpath cpath fattr", "sed -i s/note/copy/ copy", "");
  expect_output("proc exec prot_exec", "bash -c 'sort <(cat note copy) | head -1'", "a copy");
}

TEST_P(Workloads, GccWithMake) {
  REQUIRE(programs("gcc make"));
  write("a.c", "#include <stdio.h>\nint b(void);\nint main(void) { printf(\"%d\", b()); }");
  write("b.c", "int b(void) { return 5; }");
  write("Makefile", "run: a\n\t./a\na: a.o b.o\n");
  expect_output("wpath cpath proc exec prot_exec", "make -sj2", "5");
}

TEST_P(Workloads, Git) {
  REQUIRE(programs("git"));
  expect_output("wpath cpath proc exec prot_exec thread",
                "sh -ec 'git init -qb main; git add .; git commit -qm one; git gc -q; git clone -q . ../copy'", "");
  expect_output("wpath", "git -C ../copy log --format=%s", "one");
}

TEST_P(Workloads, Python) {
  REQUIRE(programs("python3"));
  expect_output("", "python3 -Bc 'print(open(\"note\").read().upper(), end=\"\")'", "A NOTE");
  expect_output("wpath cpath proc thread prot_exec",
                "python3 -Bc 'import multiprocessing as m; print(sum(m.Pool(2).map(abs, [-1, -2])))'", "3");
}

TEST_P(Workloads, Node) {
  REQUIRE(programs("node"));
  write("w.js",
        "const t = require('worker_threads');\n"
        "if (t.isMainThread) new t.Worker(__filename).on('message', console.log);\n"
        "else require('fs').promises.readFile('note', 'utf8').then(s => t.parentPort.postMessage(s.trim()));");
  expect_output("thread prot_exec", "node w.js", "a note");
}

TEST_P(Workloads, Java) {
  REQUIRE(programs("javac java"));
  write("A.java",
        "class A { public static void main(String[] a) { System.out.print(java.util.stream.IntStream"
        ".range(0, 5).parallel().sum()); } }");
  expect_output("wpath cpath thread prot_exec inet", "javac -J-XX:-UsePerfData A.java", "");
  expect_output("thread prot_exec", "java -XX:-UsePerfData A", "10");
}

TEST_P(Workloads, Curl) {
  REQUIRE(programs("curl"));
  const WebServer server;
  expect_output("inet", text_of("curl -fsS http://127.0.0.1:{}/", server.port()), "a page");
}

}  // namespace
}  // namespace sbx::testing
