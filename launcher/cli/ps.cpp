#include <algorithm>
#include <climits>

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
  const std::string name = read_small_file(text_of("/proc/{}/comm", *pid)).value_or("");
  print_line(text_of("{} has no more seccomp filters than this process{}", *pid,
                     name.starts_with("sbx") ? "; it is one of sbx's own, so ask about the program beneath it" : ""));
  return 1;
}

}  // namespace sbx::cli
