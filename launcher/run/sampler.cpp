#include "run/sampler.hpp"

#include <linux/kcmp.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include "run/zygote.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::run {
namespace {

using namespace std::chrono_literals;

constexpr auto kShortestPause = 4ms;
constexpr auto kLongestPause = 250ms;
constexpr uint64_t kFastestGrowth = 2 << 20;  // bytes a millisecond, for each processor

}  // namespace

bool Sampler::open(const Plan& plan) {
  limits_ = plan.sandbox().sampled;
  if (!limits_.empty()) processors_ = std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
  return !limits_.empty();
}

Status Sampler::begin_inside(const Inside& inside) {
  warn_ = inside.warn;
  zygote_ = inside.zygote;
  proc_ = inside.proc >= 0 ? open_at(inside.proc, ".", O_PATH) : open_path("/proc", O_PATH);
  SBX_TRY(check(open_at(proc_.get(), "self/status", O_RDONLY).get(), "watch the limits through", "/proc"));
  SBX_TRY(timer_.open());
  return timer_.tick_after(kShortestPause);
}

// Empty if the process has gone.
std::string Sampler::file_of(pid_t process, std::string_view name) const {
  char buffer[4096];
  const Fd file = open_at(proc_.get(), text_of("{}/{}", process, name).c_str(), O_RDONLY);
  return {buffer, static_cast<size_t>(std::max<ssize_t>(read(file.get(), buffer, sizeof buffer), 0))};
}

// The init is a subreaper, so it is an ancestor of them all.
bool Sampler::is_inside(pid_t process, std::map<pid_t, bool>& known) const {
  if (const auto found = known.find(process); found != known.end()) return found->second;
  if (const auto found = is_inside_.find(process); found != is_inside_.end()) return known[process] = found->second;
  const auto parent = labelled_number("PPid", file_of(process, "status"));
  if (!parent) return false;
  const auto above = static_cast<pid_t>(*parent);
  const bool is_it = above == getpid() || (above != 0 && is_inside(above, known));
  // If its parent has just ended, it has another by the next time.
  if (is_it || above == 0 || known.contains(above)) known[process] = is_it;
  return is_it;
}

std::vector<pid_t> Sampler::processes() {
  std::vector<pid_t> found;
  std::map<pid_t, bool> known;
  for (const DirectoryEntry& entry : list_entries_at(proc_.get(), ".").value_or(std::vector<DirectoryEntry>())) {
    const auto process = static_cast<pid_t>(parse_number(entry.name, INT_MAX).value_or(0));
    if (process > 0 && process != zygote_->pid() && is_inside(process, known) && !dying_.contains(process))
      found.push_back(process);
  }
  is_inside_ = std::move(known);
  std::erase_if(dying_, [this](pid_t process) { return !is_inside_.contains(process); });
  return found;
}

Sampler::Pause Sampler::hold_cpu(const std::vector<pid_t>& processes, Pause limit) {
  Pause least_left = limit;
  for (const pid_t process : processes) {
    const Pause used = cpu_time_of(process, CpuClock::exact).value_or(0ms);
    if (used < limit) least_left = std::min(least_left, limit - used);
    if (used >= limit) end(process, Outcome::End::cpu);
  }
  return least_left / processors_;
}

uint64_t Sampler::memory_of(pid_t process, bool divides_shared) const {
  std::string status = file_of(process, "status");
  // Once the first thread has ended, only the others show the memory.
  if (!labelled_number("VmRSS", status)) {
    const auto threads = list_entries_at(proc_.get(), text_of("{}/task", process).c_str());
    for (const DirectoryEntry& entry : threads.value_or(std::vector<DirectoryEntry>())) {
      process = static_cast<pid_t>(parse_number(entry.name, INT_MAX).value_or(0));
      if (labelled_number("VmRSS", status = file_of(process, "status"))) break;
    }
  }
  const auto sum = [](std::string_view text, const char* resident, const char* swapped) {
    return (labelled_number(resident, text).value_or(0) + labelled_number(swapped, text).value_or(0)) << 10;
  };
  if (!divides_shared) return sum(status, "VmRSS", "VmSwap");
  // Between vfork and exec, it is the parent's.
  if (kernel::call(SYS_kcmp, process, labelled_number("PPid", status).value_or(0), KCMP_VM, 0, 0) == 0) return 0;
  const std::string shares = file_of(process, "smaps_rollup");
  return shares.empty() ? sum(file_of(process, "status"), "VmRSS", "VmSwap") : sum(shares, "Pss", "SwapPss");
}

Sampler::Pause Sampler::hold_memory(const std::vector<pid_t>& processes, uint64_t limit) {
  std::vector<std::pair<uint64_t, pid_t>> sizes;
  const auto total = [&] {
    uint64_t sum = 0;
    for (const auto& [size, process] : sizes) sum += size;
    return sum;
  };
  for (const pid_t process : processes) sizes.emplace_back(memory_of(process, false), process);
  // That has counted shared pages for each process. Dividing them up costs far more.
  if (total() > limit) {
    for (auto& [size, process] : sizes) size = memory_of(process, true);
  }
  for (std::ranges::sort(sizes); total() > limit; sizes.pop_back()) end(sizes.back().second, Outcome::End::memory);
  return Pause((limit - total()) / kFastestGrowth) / processors_;
}

void Sampler::end(pid_t process, Outcome::End cause) {
  if (!dying_.insert(process).second || kill(process, SIGKILL) != 0) return;
  ++kills_[last_cause_ = cause];
}

void Sampler::serve_inside() {
  const auto start = std::chrono::steady_clock::now();
  Pause pause = kLongestPause;
  const std::vector<pid_t> all = processes();
  if (const auto limit = amount_of(limits_, Limit::cpu_seconds)) pause = std::min(pause, hold_cpu(all, Pause(*limit)));
  if (const auto limit = amount_of(limits_, Limit::memory)) pause = std::min(pause, hold_memory(all, *limit));
  // Looking takes at most a fifth of a processor, unless that would leave the limits alone for too long.
  const auto restful =
      std::min<std::chrono::nanoseconds>(4 * (std::chrono::steady_clock::now() - start), kLongestPause);
  require(timer_.tick_after(std::max<std::chrono::nanoseconds>({pause, restful, kShortestPause})));
}

void Sampler::account(Outcome& outcome) {
  if (!kills_.empty()) outcome.blame(last_cause_, SIGKILL);
  for (const auto& [cause, count] : kills_) warn_(text_for_kills(count, cause));
}

}  // namespace sbx::run
