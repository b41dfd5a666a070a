#include "child/placement.hpp"

#include <sys/prctl.h>

#include <cstring>

#include "kernel/call.hpp"

namespace sbx::child {
namespace {

using kernel::call;

constexpr const char* kGiveBack = "give the program its processors back";

long get_affinity(cpu_set_t& cpus) { return call(SYS_sched_getaffinity, 0, sizeof cpus, &cpus); }
long set_affinity(const cpu_set_t& cpus, pid_t pid = 0) { return call(SYS_sched_setaffinity, pid, sizeof cpus, &cpus); }

// False under an enclosing filter, which might kill for these calls.
bool find_cpus(cpu_set_t& allowed, unsigned& current) {
  return call(SYS_prctl, PR_GET_SECCOMP) == 0 && get_affinity(allowed) > 0 &&
         call(SYS_getcpu, &current, nullptr, nullptr) == 0;
}

bool pin_to(unsigned cpu, pid_t pid = 0) {
  cpu_set_t one{};
  CPU_SET(cpu, &one);
  return set_affinity(one, pid) == 0;
}

}  // namespace

bool has_other_cpu() {
  cpu_set_t allowed{};
  unsigned current = 0;
  return find_cpus(allowed, current) && CPU_COUNT(&allowed) > 1;
}

Status move_to_other_cpu(pid_t child) {
  cpu_set_t allowed{};
  unsigned current = 0;
  if (!find_cpus(allowed, current)) return {};
  cpu_set_t others = allowed;
  CPU_CLR(current, &others);
  if (set_affinity(others, child) != 0) return {};  // there is no other
  const long result = set_affinity(allowed, child);
  return check(result == -ESRCH ? 0 : result, kGiveBack);
}

CpuPin::CpuPin(bool is_wanted) {
  unsigned current = 0;
  if (is_wanted && find_cpus(usual_, current) && pin_to(current)) holder_ = call(SYS_getpid);
}

// If the holder has been killed, the parent is somebody else's process.
void CpuPin::move_here() const {
  unsigned current = 0;
  if (holder_ > 0 && call(SYS_getppid) == holder_ && call(SYS_getcpu, &current, nullptr, nullptr) == 0)
    pin_to(current, static_cast<pid_t>(holder_));
}

// The kernel remembers what was asked for, so naming just today's processors would keep the program off later ones.
Status CpuPin::release() const {
  if (holder_ == 0) return {};
  cpu_set_t all{};
  cpu_set_t now{};
  std::memset(&all, 0xff, sizeof all);
  if (set_affinity(all) == 0 && get_affinity(now) > 0 && CPU_EQUAL(&now, &usual_)) return {};
  return check(set_affinity(usual_), kGiveBack);
}

}  // namespace sbx::child
