// Every example in the README and the manual runs. Those with a file name are run by the tests of their feature.
#include "support/end_to_end.hpp"
#include "support/listener.hpp"
#include "support/manual.hpp"
#include "util/strings.hpp"

namespace sbx::testing {
namespace {

std::vector<std::string> pages() {
  std::vector<std::string> found{"README.md"};
  for (const std::string& name : list_directory(SBX_SOURCE_DIR "/docs").value_or(std::vector<std::string>())) {
    if (name.ends_with(".md") && !examples_in("docs/" + name).empty()) found.push_back("docs/" + name);
  }
  return found;
}

class Examples : public EndToEnd, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    REQUIRE(landlock() + namespaces() + programs("make gzip python3 g++ pkg-config"));
    // Stand-ins for the programs that would go online, on the host and in the example's box.
    for (const char* name : {"claude", "codex", "gemini", "opencode", "npm"}) {
      for (const char* home :
           {"../home", "../home/.local/share/sbx/boxes/work", "../home/.local/share/sbx/boxes/careful"})
        write(text_of("{}/.local/bin/{}", home, name), "#!/bin/sh\n[ ! -d src ] || echo edited >src/a\n", 0755);
    }
    for (const char* script : {"install.sh", "deploy"}) write(script, "#!/bin/sh\n", 0755);
    write("../home/.local/bin/gh", "#!/bin/sh\necho a-made-up-token\n", 0755);
    write("Makefile", "built:\n\tcp note built\nclean:\n\trm built\n");
    write("report.py", "open('out/report', 'w').write(open('note').read())\n");
    for (const char* file :
         {"README.md", "data", "src/a", "../home/code/library/a", "../home/code/project/a", "../app.conf"})
      write(file, "");
    write("../home/.deploy/key", "a-made-up-key");
    for (const char* name : {"GITHUB_TOKEN", "NPM_TOKEN", "TOKEN"}) set(name, "a-made-up-token");
    ASSERT_WORKS("mkdir out; gzip <note >in.gz");
  }

  // A line may show a denial, but sbx refuses none.
  void run_commands(const Example& example) {
    std::string script = "PATH=~/.local/bin:$PATH\n";
    const std::string commands = replace_all(example.text, "\\\n", "");
    for (std::string_view line : split(commands, "\n")) {
      if (example.language == "console" && !take_prefix(line, "$ ")) continue;
      if (line.starts_with("./dev ")) continue;  // CI's own commands
      const bool shows_denial =
          matches("*--explain*", line) || matches("* why *", line) || line.ends_with("/etc/passwd");
      script += text_of("{}\n[ $? = {} ] || exit\n", line, shows_denial ? 1 : 0);
    }
    script = replace_all(script, "--publish 3000", text_of("--publish {}", TcpListener().port));
    EXPECT_WORKS(replace_all(script, "/srv/app", top_.at("app")));
  }

  // An MCP client's settings, or a policy.
  void use_json(const Example& example) {
    write("example.json", example.text);
    if (example.text.find("mcpServers") == std::string::npos) {
      EXPECT_PRINTS("sbx check example.json 2>&1 | sed 's/ (.* met)$//'", "example.json: ok");
      return;
    }
    REQUIRE(programs("node"));
    write("../notes-server/index.js", "console.log('serving')");
    write("example.json", replace_all(example.text, "/opt", top_.path()));
    EXPECT_PRINTS(
        "python3 -c \"import json, subprocess; server = json.load(open('example.json'))['mcpServers']['notes']; "
        "subprocess.run([server['command'], *server['args']], check=True)\"",
        "serving");
  }

  void use_cpp(const Example& example) {
    write("example.cpp", "#include <sbx/sbx.hpp>\nint main() {\n" + example.text + "return status; }\n");
    EXPECT_PRINTS(
        "export PKG_CONFIG_PATH=$(dirname $(find $PREFIX -name sbx.pc)); g++ example.cpp $(pkg-config --cflags --libs "
        "sbx) && "
        "LD_LIBRARY_PATH=$PKG_CONFIG_PATH/.. ./a.out",
        "0 0 0 data");
  }
};

TEST_P(Examples, Run) {
  const std::vector<Example> examples = examples_in(GetParam());
  for (const Example& example : examples) {
    if (example.name == "p.json") write(example.name, example.text);
  }
  for (const Example& example : examples) {
    SCOPED_TRACE(example.text);
    if (!example.name.empty()) {
      const std::string tests =
          source_file("tests/e2e/services_test.cpp") + source_file("tests/e2e/libraries_test.cpp") +
          source_file("tests/e2e/audit_test.cpp") + source_file("tests/e2e/repositories_test.cpp") +
          source_file("tests/e2e/serving_tools_test.cpp") + source_file("tests/e2e/live_network_test.cpp") +
          source_file("tests/e2e/real_agents_test.cpp") + "p.json";
      EXPECT_NE(tests.find(example.name), std::string::npos) << "no test runs " << example.name;
    } else if (example.language == "sh" || example.language == "console") {
      run_commands(example);
    } else if (example.language.starts_with("json")) {
      use_json(example);
    } else if (example.language == "cpp") {
      use_cpp(example);
    } else if (example.language == "conf") {
      write("../home/.config/sbx/agents.conf", example.text);
      EXPECT_WORKS("sbx box create other --agent aider");
    } else if (example.language != "text") {  // a diagram
      EXPECT_DENIED(text_of("LD_PRELOAD=$(find $PREFIX -name libsbinject.so) SBX_POLICY={} probe read note",
                            replace_all(trim(example.text), "/srv/my+20data", at("src"))),
                    "EACCES");
    }
  }
}

// What the guide and the README's first screen show is compared with what is printed.
class Guide : public EndToEnd, public ::testing::WithParamInterface<std::string> {};

TEST_P(Guide, GoesAsItSays) {
  REQUIRE(landlock() + namespaces() + programs("python3 curl gzip g++ pkg-config"));
  const std::string page = source_file(GetParam() == "README" ? "README.md" : text_of("docs/guide/{}.md", GetParam()));
  write("../page.md", page.substr(0, page.find("\n## More examples")));
  write("../transcript.py", source_file("tests/support/transcript.py"));
  write("../home/.local/bin/claude", "#!/bin/sh\n", 0755);
  EXPECT_WORKS(
      "export PKG_CONFIG_PATH=$(dirname $(find $PREFIX -name sbx.pc)) PATH=~/.local/bin:$PATH; "
      "export LD_LIBRARY_PATH=$PKG_CONFIG_PATH/.. PYTHONPATH=$(find $PREFIX -name '*-packages'); "
      "python3 ../transcript.py ../page.md >&2");
}

INSTANTIATE_TEST_SUITE_P(For, Guide, ::testing::Values("README", "tool", "agent", "service", "library"),
                         [](const auto& page) { return page.param; });

INSTANTIATE_TEST_SUITE_P(In, Examples, ::testing::ValuesIn(pages()),
                         [](const auto& page) { return replace_all(replace_all(page.param, "docs/", ""), ".md", ""); });

}  // namespace
}  // namespace sbx::testing
