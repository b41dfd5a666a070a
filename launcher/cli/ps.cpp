#include <algorithm>
#include <climits>
#include <map>
#include <set>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "control/client.hpp"
#include "observe/event_line.hpp"
#include "util/files.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

// Each thread has filters of its own, and a process is as free as its freest.
uint64_t filters_of(const std::string& process) {
  const std::string tasks = text_of("/proc/{}/task", process);
  std::optional<uint64_t> fewest;
  for (const std::string& thread : list_directory(tasks).value_or(std::vector<std::string>())) {
    const auto status = read_small_file(text_of("{}/{}/status", tasks, thread));
    if (!status) continue;
    const auto count = labelled_number("Seccomp_filters", *status);
    if (!count) fail("this kernel does not say how many seccomp filters a process has; that takes Linux 5.9");
    fewest = std::min(*count, fewest.value_or(*count));
  }
  if (!fewest) fail("there is no process {}, or /proc does not show it", process);
  return *fewest;
}

// Those that the init of this supervisor has started or adopted.
std::vector<std::string> programs_beneath(uint64_t supervisor) {
  std::map<uint64_t, uint64_t> parents;
  std::set<uint64_t> inits;
  for (const std::string& name : list_directory("/proc").value_or(std::vector<std::string>())) {
    const auto pid = parse_number(name, INT_MAX);
    const std::string status = pid ? read_small_file(text_of("/proc/{}/status", *pid)).value_or("") : "";
    const auto parent = labelled_number("PPid", status);
    if (!pid || !parent) continue;
    if (!status.starts_with("Name:\tsbx-zygote\n")) parents[*pid] = *parent;
    if (status.starts_with("Name:\tsbx-init\n") && (*parent == supervisor || *pid == supervisor)) inits.insert(*pid);
  }
  std::vector<std::string> programs;
  for (const auto& [pid, parent] : parents) {
    if (inits.contains(parent)) programs.push_back(std::to_string(pid));
  }
  return programs;
}

// In the order of Listed::State.
constexpr std::string_view kStates[] = {"running", "stopped", "silent"};

void print_as_json(const std::vector<control::Listed>& sandboxes) {
  using json::Value;
  Value rows = Value::array();
  for (const control::Listed& sandbox : sandboxes) {
    Value command = Value::array();
    std::ranges::transform(sandbox.command, std::back_inserter(command.children), Value::lossy_string);
    rows.children.push_back(Value::object()
                                .add("name", Value::string(sandbox.name))
                                .add("pid", Value::number(static_cast<uint64_t>(sandbox.pid)))
                                .add("directory", Value::lossy_string(sandbox.directory))
                                .add("command", std::move(command))
                                .add("started", Value::string(observe::utc_text({sandbox.started, 0})))
                                .add("state", Value::string(kStates[static_cast<size_t>(sandbox.state)]))
                                .add("box", sandbox.box.empty() ? Value() : Value::lossy_string(sandbox.box))
                                .add("questions", Value::number(sandbox.questions)));
  }
  print_raw(json::write(rows));
}

void print_as_table(const std::vector<control::Listed>& sandboxes) {
  constexpr size_t kLongestCommand = 100;
  if (sandboxes.empty()) return print_note("no sandbox runs; one that is started with --name is always listed");
  std::vector<Words> rows{{"NAME", "PID", "AGE", "STATE", "DIRECTORY", "COMMAND"}};
  for (const control::Listed& sandbox : sandboxes) {
    Words quoted;
    std::ranges::transform(sandbox.command, std::back_inserter(quoted), shell_word);
    const std::string command = join(quoted, " ");
    rows.push_back({sandbox.name, std::to_string(sandbox.pid), age_text(sandbox.started),
                    std::string(sandbox.questions > 0 ? "asking" : kStates[static_cast<size_t>(sandbox.state)]),
                    sandbox.directory,
                    command.size() > kLongestCommand ? command.substr(0, kLongestCommand) + "..." : command});
  }
  std::vector<size_t> widths(rows[0].size() - 1);
  for (const Words& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Words& row : rows) {
    std::string line;
    for (size_t i = 0; i < widths.size(); ++i) line += text_of("{:<{}}  ", row[i], widths[i]);
    print_line(line + row.back());
  }
}

}  // namespace

int ps_command(const Arguments& arguments) {
  if (arguments.operands().empty()) {
    (arguments.has("--json") ? print_as_json : print_as_table)(control::list_sandboxes());
    return 0;
  }
  if (arguments.operands().size() > 1 || arguments.has("--json")) fail("ps takes either --json or one process id");
  const auto pid = parse_number(arguments.operands()[0], INT_MAX);
  if (!pid) fail("{} is not a process id", in_quotes(arguments.operands()[0]));
  const uint64_t theirs = filters_of(std::to_string(*pid));
  const uint64_t ours = filters_of("self");
  if (theirs > ours) {
    print_line(text_of("{} has {} than this process", *pid, counted(theirs - ours, "more seccomp filter")));
    return 0;
  }
  const std::vector<std::string> programs = programs_beneath(*pid);
  print_line(text_of("{} has no more seccomp filters than this process{}{}", *pid,
                     programs.empty() ? "" : "; it supervises a sandbox, so ask about ", join(programs, " or ")));
  return 1;
}

}  // namespace sbx::cli
