#include <algorithm>
#include <climits>
#include <map>
#include <set>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "util/files.hpp"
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
    parents[*pid] = *parent;
    if (status.starts_with("Name:\tsbx-init\n") && (*parent == supervisor || *pid == supervisor)) inits.insert(*pid);
  }
  std::vector<std::string> programs;
  for (const auto& [pid, parent] : parents) {
    if (inits.contains(parent)) programs.push_back(std::to_string(pid));
  }
  return programs;
}

}  // namespace

int ps_command(const Arguments& arguments) {
  if (arguments.operands().size() != 1) fail("ps needs one process id");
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
