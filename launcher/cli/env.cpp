#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "host/local.hpp"
#include "plan/export.hpp"
#include "policy/json.hpp"
#include "policy/words.hpp"
#include "util/environment.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/modes.hpp"
#include "util/quoting.hpp"

namespace sbx::cli {
namespace {

enum class Format : uint8_t { sh, systemd, supervisord, json };
constexpr Choice<Format, 4> kFormats{"format", {"sh", "systemd", "supervisord", "json"}};

// Environment= would confine ExecReload= and the unit's other commands too.
std::string exec_start(const Export& variables, const std::optional<Program>& program) {
  std::string line = text_of("ExecStart=/usr/bin/env {} {}", systemd_word("LD_PRELOAD=" + variables.preload),
                             systemd_word("SBX_POLICY=" + variables.policy));
  if (!program) return line;
  std::vector<std::string> words = program->arguments;
  words[0] = absolute(program->exec_path);
  if (words[0].find('=') != std::string::npos) fail("env would take {} for a variable", words[0]);
  for (const std::string& word : words) line += ' ' + systemd_word(word);
  return line;
}

std::string render(Format format, const Export& variables, const std::optional<Program>& program) {
  using json::Value;
  switch (format) {
    case Format::sh:
      return text_of("export LD_PRELOAD={} SBX_POLICY={}\n", shell_word(variables.preload),
                     shell_word(variables.policy));
    case Format::systemd: return exec_start(variables, program) + '\n';
    case Format::supervisord:
      return text_of("environment=LD_PRELOAD={},SBX_POLICY={}\n", supervisord_word(variables.preload),
                     supervisord_word(variables.policy));
    case Format::json: break;
  }
  return json::write(Value::object()
                         .add("LD_PRELOAD", Value::string(variables.preload))
                         .add("SBX_POLICY", Value::string(variables.policy)));
}

}  // namespace

int env_command(const Arguments& arguments) {
  require_policy(arguments);
  if (arguments.has("--json") && arguments.has("--format")) fail("give either --json or --format");
  const Format format =
      arguments.has("--json") ? Format::json : kFormats.parse(arguments.value("--format").value_or("sh"));
  const Policy policy = arguments.policy();
  std::optional<Program> program;
  if (!arguments.operands().empty()) program = find_program(arguments.operands(), {variable("PATH"), {}});

  const Export variables = export_policy(policy, this_machine(), program);
  const bool goes_through_env = program && program->arguments != arguments.operands() && format != Format::systemd;
  if (goes_through_env && (policy.has_path_rules() || policy.promises)) {
    print_warning(text_of("{} starts through env, which will be confined too; run {} on the script directly",
                          arguments.operands()[0], program->binary));
  }
  const std::string text = render(format, variables, program);
  for (const std::string& warning : variables.warnings) print_warning(warning);
  for (const std::string& path : variables.directories_to_create) make_directories(path, kAccessBits);
  print_raw(text);
  return 0;
}

}  // namespace sbx::cli
