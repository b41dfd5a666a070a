#include "cli/commands.hpp"

#include "cli/output.hpp"
#include "policy/words.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

constexpr CommandFlag kJson[] = {{"--json"}};
constexpr CommandFlag kExplain[] = {{"--explain", true, true}};
constexpr CommandFlag kOutput[] = {{"-o", true}};
constexpr CommandFlag kFormat[] = {{"--json"}, {"--format", true}};

constexpr Command kCommands[] = {
    {"run",
     "[run] OPTIONS [--explain[=FILE]] [--] COMMAND...",
     "run a program under a policy; --explain names what would allow each denial",
     {true, true, kExplain},
     run_command},
    {"learn",
     "learn -o FILE [--policy FILE | --profile NAME] [--] COMMAND...",
     "run a trusted program unconfined, and write the policy that it needs",
     {true, true, kOutput},
     learn_command},
    {"describe",
     "describe [NAME] [OPTIONS] [--json]",
     "show a policy, and what enforces it here",
     {true, false, kJson},
     describe_command},
    {"env",
     "env OPTIONS [--json | --format sh|systemd|supervisord] [-- COMMAND...]",
     "print the two variables that confine a program without the launcher",
     {true, true, kFormat},
     env_command},
    {"check", "check FILE...", "validate policy files", {}, check_command},
    {"profiles", "profiles", "list the profiles", {}, profiles_command},
    {"test", "test [--json]", "try each layer of the sandbox on this host", {false, false, kJson}, test_command},
};

}  // namespace

std::span<const Command> commands() { return kCommands; }

std::span<char>& own_arguments() {
  static std::span<char> memory;
  return memory;
}

void require_policy(const Arguments& arguments) {
  if (arguments.gives_policy()) return;
  fail("no policy was given; use --policy FILE, --profile NAME or flags such as -p and -v (see --help)");
}

void reject_operands(const Arguments& arguments) {
  if (arguments.operands().empty()) return;
  fail("unexpected argument {}; to run a program of this command's name, put the options first",
       quoted(arguments.operands()[0]));
}

void print_help() {
  std::string help = "Runs an unmodified program in a sandbox.\n\nUsage:\n";
  for (const Command& command : kCommands) help += text_of("  sbx-launch {}\n      {}\n", command.usage, command.help);
  help += "  sbx-launch --help | --version\n";
  for (const Option& option : policy_options()) {
    if (!option.section.empty()) help += text_of("\n{}:\n", option.section);
    help += text_of("  {:<24} {}\n", text_of("{} {}", option.flag, option.value_name), option.help);
  }
  help += "\nPromises:\n";
  for_each_promise(kAllPromises, [&](Promise promise) {
    help += text_of("  {:<10} {}\n", promise_name(promise), promise_summary(promise));
  });
  help +=
      "\nThe exit status is the program's, or: 124 timeout, 125 sbx failed or refused, 126 not executable, 127 not "
      "found.\n";
  print_raw(help);
}

}  // namespace sbx::cli
