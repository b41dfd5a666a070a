#include "cli/commands.hpp"

#include "cli/output.hpp"
#include "policy/words.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

constexpr CommandFlag kJson[] = {{"--json"}};
constexpr CommandFlag kBox[] = {{"-s", true}};
constexpr CommandFlag kBoxCreate[] = {{"-s", true}, {"--agent", true}, {"--user", true}};
constexpr CommandFlag kBoxAdd[] = {{"-s", true}, {"--ro"}, {"--cow"}};
constexpr CommandFlag kBoxList[] = {{"-s", true}, {"--json"}};
constexpr CommandFlag kBoxDelete[] = {{"-s", true}, {"--purge"}, {"-y"}};
constexpr CommandFlag kSlot[] = {{"--slot", true}, {"--overlay", true}, {"-s", true}};
constexpr CommandFlag kChangesList[] = {kSlot[0], kSlot[1], kSlot[2], {"--json"}};
constexpr CommandFlag kChangesDiff[] = {kSlot[0], kSlot[1], kSlot[2], {"--stat"}};
constexpr CommandFlag kChangesApply[] = {kSlot[0], kSlot[1], kSlot[2], {"--force"}};
constexpr CommandFlag kUndo[] = {{"--list"}, {"--diff"}, {"--stat"}, {"--to", true}, {"--clear"}};
constexpr CommandFlag kForce[] = {{"--force"}};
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
    {"check", "check FILE...", "validate policy files, and say what this host would refuse", {}, check_command},
    {"profiles", "profiles", "list the profiles", {}, profiles_command},
    {"test", "test [--json]", "try each layer of the sandbox on this host", {false, false, kJson}, test_command},
    {"changes list",
     "changes list [--json] [--slot N] [--overlay DIR] [-s BOX] [PATH...]",
     "show what this project's kept overlays hold",
     {false, false, kChangesList},
     changes_list},
    {"changes diff",
     "changes diff [--stat] [--slot N] [--overlay DIR] [-s BOX] [PATH...]",
     "show it as a patch",
     {false, false, kChangesDiff},
     changes_diff},
    {"changes apply",
     "changes apply [--force] [--slot N] [--overlay DIR] [-s BOX] [PATH...]",
     "make it real",
     {false, false, kChangesApply},
     changes_apply},
    {"changes discard",
     "changes discard [--slot N] [--overlay DIR] [-s BOX] [PATH...]",
     "throw it away",
     {false, false, kSlot},
     changes_discard},
    {"snapshot", "snapshot [DIR]", "record a project now, as --snapshot does before a launch", {}, snapshot_command},
    {"undo",
     "undo [--list | --diff | --stat | --clear] [--to ID] [PATH...]",
     "return the project to how it was at its last snapshot, or before the last apply or undo",
     {false, false, kUndo},
     undo_command},
    {"store list",
     "store list [--json]",
     "show the kept overlays and snapshots of all projects",
     {false, false, kJson},
     store_list},
    {"store prune",
     "store prune [--force]",
     "remove the empty overlays, and with --force all whose project is not found",
     {false, false, kForce},
     store_prune},
    {"box create",
     "box create NAME [--agent AGENT] [--user ACCOUNT] [OPTIONS]",
     "make a lasting sandbox with a home of its own; the newest is the default",
     {true, false, kBoxCreate},
     box_create},
    {"box add", "box add [-s NAME] [DIR] [--ro | --cow]", "grant it a project", {false, false, kBoxAdd}, box_add},
    {"box remove", "box remove [-s NAME] [DIR]", "take a project away", {false, false, kBox}, box_remove},
    {"box launch",
     "box launch [NAME [AGENT]] [-- ARGUMENTS...]",
     "run its agent in this directory",
     {false, false, kBox},
     box_launch},
    {"box run", "box run [-s NAME] 'SHELL COMMAND'", "run a command in its home", {false, true, kBox}, box_run},
    {"box shell", "box shell [-s NAME]", "start a shell in its home", {false, false, kBox}, box_shell},
    {"box list", "box list [--json]", "list the boxes and their projects", {false, false, kBoxList}, box_list},
    {"box delete",
     "box delete NAME [--purge] [-y]",
     "delete it, and with --purge its home",
     {false, false, kBoxDelete},
     box_delete},
    {"box doctor",
     "box doctor [-s NAME]",
     "check the host, the grants, the agents and the state files",
     {false, false, kBox},
     box_doctor},
    {"complete", "", "", {}, complete_command},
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
       in_quotes(arguments.operands()[0]));
}

void print_help() {
  std::string help = "Runs an unmodified program in a sandbox.\n\nUsage:\n";
  for (const Command& command : kCommands)
    if (!command.help.empty()) help += text_of("  sbx-launch {}\n      {}\n", command.usage, command.help);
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
