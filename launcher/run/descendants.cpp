#include "run/descendants.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <csignal>

#include "base/text.hpp"
#include "util/files.hpp"

namespace sbx::run {
namespace {

// The kernel's own answer: the id of an unreaped child cannot have been given to another process.
bool is_child(pid_t pid) {
  siginfo_t ignored{};
  return waitid(P_PID, static_cast<id_t>(pid), &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

}  // namespace

// Each generation is handed to the subreaper as the one before it dies.
void end_descendants(int proc) {
  for (std::vector<pid_t> killed;; killed.clear()) {
    const auto entries = list_entries_at(proc, ".");
    if (!entries) return;
    for (const DirectoryEntry& entry : *entries) {
      const auto pid = static_cast<pid_t>(parse_number(entry.name, INT_MAX).value_or(0));
      if (pid > 0 && is_child(pid) && kill(pid, SIGKILL) == 0) killed.push_back(pid);
    }
    for (const pid_t pid : killed) waitpid(pid, nullptr, __WALL);
    if (killed.empty() && waitpid(-1, nullptr, WNOHANG | __WALL) < 0) return;
  }
}

void end_namespace() {
  if (kill(-1, SIGKILL) != 0) return;  // there are none, or they go when the init does
  while (waitpid(-1, nullptr, __WALL) > 0) continue;
}

}  // namespace sbx::run
