#include "run/cgroup_parent.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "host/cgroups.hpp"
#include "host/helper.hpp"
#include "host/local.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/replacement.hpp"
#include "util/strings.hpp"

namespace sbx::run {
namespace {

void enter_scope(const std::string& bus) {
  using namespace std::chrono_literals;
  const std::string unit = text_of("sbx-{}-{:x}.scope", getpid(), this_machine().random_number() >> 32);
  std::vector<std::string> command{status_of("/usr/bin/busctl") ? "/usr/bin/busctl" : "/bin/busctl",
                                   "--address=unix:path=" + bus};
  // Delegation also keeps systemd from ending all the others when the kernel kills one process.
  const std::string call = text_of(
      "call org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager StartTransientUnit "
      "ssa(sv)a(sa(sv)) {} fail 3 PIDs au 1 {} Delegate b true CollectMode s inactive-or-failed 0",
      unit, getpid());
  for (const std::string_view word : split(call, " ")) command.emplace_back(word);
  const HelperResult result = run_helper(command);
  if (!result.output.starts_with("o "))
    fail("systemd gave no scope ({})", result.output.empty() ? "busctl cannot be run" : trim(result.output));
  // The answer only says that the job is queued.
  const auto deadline = std::chrono::steady_clock::now() + 25s;
  while (!own_cgroup(this_machine()).value_or("").ends_with(unit)) {
    if (std::chrono::steady_clock::now() > deadline) fail("systemd did not start the scope {}", unit);
    std::this_thread::sleep_for(1ms);
  }
}

// A process may fork meanwhile, so the caller has to see whether that was all.
void move_processes(int parent, const std::string& from, const std::string& to) {
  const std::string pids = read_regular_file(parent, from + "/cgroup.procs").value_or("");
  for (const std::string_view pid : split(pids, "\n")) {
    if (pid != "0") write_control(parent, (to + "/cgroup.procs").c_str(), pid);  // 0 is one that cannot be seen
  }
}

// Any other child may rely on the controllers.
bool has_only_waiting_room(int parent) {
  const auto entries = list_entries_at(parent, ".").value_or(std::vector<DirectoryEntry>());
  const auto is_child = [](const DirectoryEntry& entry) { return S_ISDIR(entry.type) && entry.name != ".control"; };
  return std::ranges::count_if(entries, is_child) == 1 && faccessat(parent, kWaitingRoom, F_OK, 0) == 0;
}

}  // namespace

long write_control(int cgroup, const char* file, std::string_view text) {
  const Fd control = open_at(cgroup, file, O_WRONLY);
  return control.valid() ? write_all(control.get(), text) : control.get();
}

CgroupParent::CgroupParent(const std::string& bus) : is_own_scope_(!bus.empty()) {
  if (is_own_scope_) enter_scope(bus);
  path_ = own_cgroup(this_machine()).value_or("");
  directory_ = open_path(path_.c_str(), O_RDONLY | O_DIRECTORY);
  require(check(directory_.get(), "open the cgroup", path_.c_str()));
}

std::string CgroupParent::controllers(char sign) const {
  const std::string available = read_regular_file(fd(), "cgroup.controllers").value_or("");
  std::string words;
  for (const std::string_view name : split(available, " \n")) {
    if (name == "memory" || name == "cpu" || name == "pids") words += text_of("{}{} ", sign, name);
  }
  return words;
}

Status CgroupParent::hand_down_controllers() const {
  // Only the machine's root, which has no type, may keep its processes.
  if (faccessat(fd(), "cgroup.type", F_OK, 0) == 0) {
    if (mkdirat(fd(), kWaitingRoom, 0755) != 0 && errno != EEXIST) return {"make a cgroup in", path_.c_str(), errno};
    move_processes(fd(), ".", kWaitingRoom);
  }
  return check(write_control(fd(), "cgroup.subtree_control", controllers('+')), "enable the controllers of",
               path_.c_str());
}

void CgroupParent::tidy() const {
  if (is_own_scope_) return;
  for (int round = 0; round < kMostRoundsWhileBusy && has_only_waiting_room(fd()); ++round) {
    // The kernel refuses this if a launch has just come to use them.
    if (write_control(fd(), "cgroup.subtree_control", controllers('-')) != 0) return;
    move_processes(fd(), kWaitingRoom, ".");
    if (unlinkat(fd(), kWaitingRoom, AT_REMOVEDIR) == 0 || errno != EBUSY) return;
    std::this_thread::sleep_for(kPauseWhileBusy);
  }
}

}  // namespace sbx::run
