#include "run/cgroup.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "host/cgroups.hpp"
#include "host/local.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::run {
namespace {

constexpr const char* kInner = "program";

// The number after that word in a control file, or its first.
std::optional<uint64_t> figure_in(const Fd& file, std::string_view word = {}) {
  char buffer[1024];
  const ssize_t length = pread(file.get(), buffer, sizeof buffer, 0);
  for (std::string_view line : split({buffer, static_cast<size_t>(std::max<ssize_t>(length, 0))}, "\n")) {
    if (word.empty() || take_field(line, " ") == word) return parse_number(line, UINT64_MAX);
  }
  return std::nullopt;
}

// Neither goes while a process is in it.
bool remove_both(int parent, const std::string& name, int outer) {
  const auto remove_inner = [&] { return unlinkat(outer, kInner, AT_REMOVEDIR) == 0 ? 0 : errno; };
  const int error = remove_inner();
  if ((error == EACCES && fchmod(outer, S_IRWXU) == 0 ? remove_inner() : error) == EBUSY) return false;
  return unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0 || errno != EBUSY;
}

}  // namespace

Cgroup::Cgroup(const CgroupPlan& plan) : plan_(plan), parent_(plan.bus) {
  sweep();
  // Other launches sweep and tidy at the same time, and the caller may be forking.
  const auto is_transient = [](int error) {
    return error == ENOENT || error == EBUSY || error == EAGAIN || error == ENODEV;
  };
  Status status = make();
  for (int round = 1; round < kMostRoundsWhileBusy && !status.ok() && is_transient(status.error); ++round) {
    std::this_thread::sleep_for(kPauseWhileBusy);
    status = make();
  }
  if (status.ok()) status = set_limits();
  if (!status.ok()) remove();
  require(status);
}

void Cgroup::sweep() const {
  for (const DirectoryEntry& entry : list_entries_at(parent_.fd(), ".").value_or(std::vector<DirectoryEntry>())) {
    if (!entry.name.starts_with(kSandboxPrefix)) continue;
    const Fd other = open_at(parent_.fd(), entry.name.c_str(), O_RDONLY | O_DIRECTORY);
    if (flock(other.get(), LOCK_EX | LOCK_NB) == 0) remove_both(parent_.fd(), entry.name, other.get());
  }
}

Status Cgroup::make() {
  const char* const where = parent_.path().c_str();
  if (!outer_.valid()) {
    name_ = text_of("{}{}-{:x}", kSandboxPrefix, getpid(), this_machine().random_number() >> 32);
    SBX_TRY(check(kernel::call(SYS_mkdirat, parent_.fd(), name_.c_str(), 0755), "make a cgroup in", where));
    Fd made = open_at(parent_.fd(), name_.c_str(), O_RDONLY | O_DIRECTORY);
    SBX_TRY(check(made.valid() ? kernel::call(SYS_flock, made.get(), LOCK_EX | LOCK_NB) : made.get(),
                  "lock a cgroup in", where));
    SBX_TRY(check(kernel::call(SYS_faccessat, parent_.fd(), name_.c_str(), F_OK), "keep a cgroup in", where));
    outer_ = std::move(made);
  }
  SBX_TRY(parent_.hand_down_controllers());
  SBX_TRY(check(write_control(outer_.get(), "cgroup.subtree_control", parent_.controllers('+')),
                "use the controllers of", where));
  SBX_TRY(check(kernel::call(SYS_mkdirat, outer_.get(), kInner, 0755), "make a cgroup in", where));
  inner_ = open_at(outer_.get(), kInner, O_PATH | O_DIRECTORY);
  members_ = open_at(inner_.get(), "cgroup.procs", O_WRONLY);
  killer_ = open_at(inner_.get(), "cgroup.kill", O_WRONLY);
  cpu_use_ = open_at(inner_.get(), "cpu.stat", O_RDONLY);
  memory_peak_ = open_at(inner_.get(), "memory.peak", O_RDONLY);
  memory_events_ = open_at(inner_.get(), "memory.events", O_RDONLY);
  return check(members_.get(), "open a cgroup in", where);
}

Status Cgroup::set_limits() {
  const auto set = [&](const char* file, const std::string& value) {
    return check(write_control(inner_.get(), file, value), "set the cgroup's", file);
  };
  if (const auto bytes = amount_of(plan_.limits, Limit::memory)) {
    SBX_TRY(set("memory.max", std::to_string(*bytes)));
    // Or it would go on in swap. A kernel without that file has none, or does not count it.
    const Status swap = set("memory.swap.max", "0");
    if (swap.error != ENOENT || split(read_small_file("/proc/swaps").value_or(""), "\n").size() > 1) SBX_TRY(swap);
  }
  constexpr uint64_t kPeriod = 100'000;  // microseconds
  if (const auto share = amount_of(plan_.limits, Limit::cpus))
    SBX_TRY(set("cpu.max", text_of("{} {}", *share * kPeriod / 1000, kPeriod)));
  constexpr uint64_t kMostPids = 4 << 20;
  const auto count = amount_of(plan_.limits, Limit::processes);
  return count ? set("pids.max", std::to_string(std::min(*count, kMostPids))) : Status{};
}

Status Cgroup::begin_inside(const Inside& inside) {
  warn_ = inside.warn;
  return {};
}

std::vector<int> Cgroup::kept_inside() const {
  return {parent_.fd(),   outer_.get(),       members_.get(),      killer_.get(),
          cpu_use_.get(), memory_peak_.get(), memory_events_.get()};
}

// All at once, which no fork bomb outruns.
void Cgroup::kill_inside() { write_all(killer_.get(), "1"); }

void Cgroup::account(Outcome& outcome) {
  const auto cpu = figure_in(cpu_use_, "usage_usec");
  const auto peak = figure_in(memory_peak_);  // since Linux 5.19
  if (cpu) outcome.usage.cpu = std::chrono::microseconds(*cpu);
  if (peak) outcome.usage.peak_memory = *peak;
  outcome.usage.is_exact = cpu && peak;
  const uint64_t killed = figure_in(memory_events_, "oom_kill").value_or(0);
  if (killed == 0) return;
  outcome.blame(Outcome::End::memory, SIGKILL);
  warn_(text_for_kills(killed, Outcome::End::memory));
}

void Cgroup::remove() {
  if (!outer_.valid()) return;
  // A process that has been reaped may take a moment more to leave. A daemon stays, and so does the init for it.
  constexpr int kMostAttempts = 50;
  for (int attempt = 0; !remove_both(parent_.fd(), name_, outer_.get()) && attempt < kMostAttempts; ++attempt)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  outer_ = {};
  parent_.tidy();
}

}  // namespace sbx::run
