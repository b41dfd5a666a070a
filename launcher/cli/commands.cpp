#include "cli/commands.hpp"

#include "box/agents.hpp"
#include "policy/profiles.hpp"
#include "util/error.hpp"
#include "util/path.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

constexpr CommandFlag kAsJson{"--json", "", "print JSON"};
constexpr CommandFlag kWhichBox{"-s", "NAME", "this box, in place of the newest"};
constexpr CommandFlag kJson[] = {kAsJson};
constexpr CommandFlag kBox[] = {kWhichBox};
constexpr CommandFlag kBoxCreate[] = {{"-s", "NAME", "another way to give its name"},
                                      {"--agent", "AGENT", "what `box launch` runs (default: claude)"},
                                      {"--user", "ACCOUNT", "run as this account (root only)"}};
constexpr CommandFlag kBoxAdd[] = {
    kWhichBox, {"--ro", "", "for reading only"}, {"--cow", "", "copy-on-write; the changes are kept aside"}};
constexpr CommandFlag kOnlyBox{"-s", "NAME", "only this box"};
constexpr CommandFlag kBoxList[] = {kOnlyBox, kAsJson};
constexpr CommandFlag kBoxDoctor[] = {kOnlyBox};
constexpr CommandFlag kBoxDelete[] = {
    {"-s", "NAME", "another way to give its name"}, {"--purge", "", "delete its home too"}, {"-y", "", "do not ask"}};
constexpr CommandFlag kSlot[] = {{"--slot", "N", "only the overlays in this slot"},
                                 {"--overlay", "DIR", "only the overlay of this directory"},
                                 {"-s", "BOX", "only the overlays of this box"}};
constexpr CommandFlag kStat{"--stat", "", "count each file's lines, in place of a patch"};
constexpr CommandFlag kChangesList[] = {kAsJson, kSlot[0], kSlot[1], kSlot[2]};
constexpr CommandFlag kChangesDiff[] = {kStat, kSlot[0], kSlot[1], kSlot[2]};
constexpr CommandFlag kChangesApply[] = {
    {"--force", "", "also where the original has changed, or was hidden; it is saved for `undo`"},
    kSlot[0],
    kSlot[1],
    kSlot[2]};
constexpr CommandFlag kUndo[] = {{"--list", "", "show the steps that are kept"},
                                 {"--diff", "", "only show what has changed since, as a patch"},
                                 kStat,
                                 {"--to", "ID", "go back to this step, in place of the last"},
                                 {"--clear", "", "delete the project's steps"}};
constexpr CommandFlag kForce[] = {{"--force", "", "also the changes and snapshots of projects that are not found"}};
constexpr CommandFlag kWatching[] = {
    {"--explain", "FILE", "name what would allow each denial, on standard error or in FILE", true},
    {"--probes", "", "also list the denials that programs do well without"},
    {"--audit", "", "do not enforce promises or path, port and host rules; report what they would deny"},
    {"--log", "FILE", "append events as JSON lines; findings go there in place of the terminal"},
    {"--report", "FILE", "at the end, write how it ended and what it used, as JSON"},
    {"--name", "NAME", "the name by which ps, exec, allow and the others know this sandbox"},
    {"--ask", "", "a connection to a host that is not listed waits for `approve`; implies an allowlist"}};
constexpr CommandFlag kBoxStart[] = {kWhichBox,    kWatching[0], kWatching[1], kWatching[2],
                                     kWatching[3], kWatching[4], kWatching[5], kWatching[6]};
constexpr CommandFlag kWhichSandbox{"-s", kRunningName,
                                    "this running sandbox, in place of the only one of this project"};
constexpr CommandFlag kSandbox[] = {kWhichSandbox};
constexpr CommandFlag kGrants[] = {kWhichSandbox,
                                   {"--allow-host", "HOST[:PORT]", "an entry of its allowlist"},
                                   {"--publish", "[HOST_PORT:]PORT", "its port, on the host's loopback"},
                                   {"--ro", "PATH", "a directory or a file, to read and execute"},
                                   {"--rw", "PATH", "the same, and to change"}};
constexpr CommandFlag kLog[] = {kWhichSandbox, {"-f", "", "go on until the sandbox ends"}, kAsJson};
constexpr CommandFlag kBoxSet[] = {
    kWhichBox,
    {"--agent", "AGENT", "what `box launch` runs"},
    {"--reset", "KEY,...", "first take these keys out of its policy, as in --reset network"}};
constexpr CommandFlag kDescribe[] = {{"-s", "BOX", "this box's policy"}, kAsJson};
constexpr CommandFlag kWhy[] = {kDescribe[0], {"--serving", "", "for a process that has begun to accept connections"}};
constexpr CommandFlag kLearn[] = {{"-o", "FILE", "where the policy goes"},
                                  {"--from-log", "LOG", "add what an audit has found, in place of running a command"},
                                  {"--serving", "", "also write what the server needs from its first accept on"}};
constexpr CommandFlag kFormat[] = {kAsJson,
                                   {"--format", "sh|systemd|supervisord", "quote them for this (default: sh)"}};

constexpr Command kCommands[] = {
    {"run",
     "[run] OPTIONS [--explain[=FILE] | --audit] [--log FILE] [--report FILE] [--name NAME] [--ask] [--] COMMAND...",
     "run a program under a policy; --explain names what would allow each denial",
     {true, true, kWatching},
     run_command},
    {"learn",
     "learn -o FILE [--serving] [OPTIONS] ([--] COMMAND... | --from-log LOG...)",
     "run a trusted program unconfined, and write the policy that it needs; or add what an audit found",
     {true, true, kLearn},
     learn_command},
    {"why",
     "why [--serving] (OPTIONS | -s BOX) read|write|create|exec PATH | connect HOST:PORT | call NAME | request METHOD "
     "HOST/PATH | push HOST/REPO BRANCH",
     "say whether that is allowed, by which rule, and what would allow it",
     {true, false, kWhy},
     why_command},
    {"describe",
     "describe [NAME | -s BOX] [OPTIONS] [--json]",
     "show a policy, and what enforces it here",
     {true, false, kDescribe},
     describe_command},
    {"env",
     "env OPTIONS [--json | --format sh|systemd|supervisord] [-- COMMAND...]",
     "print the two variables that confine a program without the launcher",
     {true, true, kFormat},
     env_command},
    {"check",
     "check FILE...",
     "validate policy files, try what they expect, and say what this host would refuse",
     {},
     check_command},
    {"profiles", "profiles", "list the profiles", {}, profiles_command},
    {"test", "test [--json]", "try each layer of the sandbox on this host", {false, false, kJson}, test_command},
    {"ps",
     "ps [--json] | ps PID",
     "list your running sandboxes; or say how many more seccomp filters that process has than this one, and exit 1 if "
     "none",
     {false, false, kJson},
     ps_command},
    {"exec",
     "exec [-s NAME] [--] [COMMAND...]",
     "run a command, or a shell, in a running sandbox",
     {false, true, kSandbox},
     exec_command},
    {"stop", "stop [-s NAME]", "end it as a timeout would", {false, false, kSandbox}, stop_command},
    {"allow",
     "allow [-s NAME] (--allow-host HOST | --publish PORT | --ro PATH | --rw PATH)...",
     "grant it that until it ends",
     {false, false, kGrants},
     allow_command},
    {"revoke",
     "revoke [-s NAME] (--allow-host HOST | --publish PORT | --ro PATH | --rw PATH)...",
     "take a host, a port or an added path away from it",
     {false, false, kGrants},
     revoke_command},
    {"log", "log [-s NAME] [-f] [--json]", "show its recent events", {false, false, kLog}, log_command},
    {"approve",
     "approve [-s NAME]",
     "answer the connections that wait under --ask",
     {false, false, kSandbox},
     approve_command},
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
    {"box set",
     "box set [NAME] [--agent AGENT] [--reset KEY,...] [OPTIONS]",
     "change its stored options",
     {true, false, kBoxSet},
     box_set},
    {"box add", "box add [-s NAME] [DIR] [--ro | --cow]", "grant it a project", {false, false, kBoxAdd}, box_add},
    {"box remove", "box remove [-s NAME] [DIR]", "take a project away", {false, false, kBox}, box_remove},
    {"box launch",
     "box launch [NAME [AGENT]] [OPTIONS] [--explain[=FILE]] [-- ARGUMENTS...]",
     "run its agent in this directory; the options hold for this launch",
     {true, false, kBoxStart},
     box_launch},
    {"box run",
     "box run [-s NAME] [OPTIONS] 'SHELL COMMAND'",
     "run a command in its home",
     {true, true, kBoxStart},
     box_run},
    {"box shell", "box shell [-s NAME] [OPTIONS]", "start a shell in its home", {true, false, kBoxStart}, box_shell},
    {"box list", "box list [--json]", "list the boxes and their projects", {false, false, kBoxList}, box_list},
    {"box delete",
     "box delete NAME [--purge] [-y]",
     "delete it, and with --purge its home",
     {false, false, kBoxDelete},
     box_delete},
    {"box doctor",
     "box doctor [-s NAME]",
     "check the host, the grants, the agents and the state files",
     {false, false, kBoxDoctor},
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
  const auto& words = arguments.operands();
  for (const Profile& profile : words.empty() ? std::vector<Profile>() : all_profiles()) {
    const box::Agents agents = box::builtin_agents();
    const auto agent = agents.find(profile.name);
    if (profile.name != base_name(words[0]) || (agent == agents.end() && profile.file.empty())) continue;
    std::vector<std::string> command = agent != agents.end() ? agent->second.command : std::vector<std::string>(1);
    command[0] = shell_word(words[0]);
    fail("no policy was given; for this program's own, use: sbx-launch --profile {} -- {}", profile.name,
         join(command, " "));
  }
  for (const Command& command : words.empty() ? std::span<const Command>() : commands()) {
    // Short names are too like those of programs.
    if (command.name.size() > 3 && edit_distance(words[0], command.name) == 1)
      fail("no policy was given for {}; or did you mean `sbx-launch {}`?", in_quotes(words[0]), command.name);
  }
  fail("no policy was given; use --policy FILE, --profile NAME or flags such as -p and -v (see --help)");
}

void reject_operands(const Arguments& arguments) {
  if (arguments.operands().empty()) return;
  fail("unexpected argument {}; to run a program of this command's name, put the options first",
       in_quotes(arguments.operands()[0]));
}

}  // namespace sbx::cli
