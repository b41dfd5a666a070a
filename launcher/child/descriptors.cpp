#include "child/descriptors.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <climits>

#include "kernel/fd.hpp"

namespace sbx::child {
namespace {

Status close_between(int first, int last) {
  if (first > last || kernel::call(SYS_close_range, first, last, 0) == 0) return {};
  // Before Linux 5.9, and under container filters that are as old.
  rlimit limit{};
  SBX_TRY(check(kernel::call(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit), "close inherited descriptors"));
  const long end = std::min(last + 1L, static_cast<long>(std::min<rlim_t>(limit.rlim_max, INT_MAX)));
  for (long fd = first; fd < end; ++fd) kernel::call(SYS_close, fd);
  return {};
}

}  // namespace

Status close_all_but(std::span<const int> kept, std::span<const int> also) {
  int first = 3;
  while (!kept.empty() || !also.empty()) {
    std::span<const int>& lower = also.empty() || (!kept.empty() && kept[0] < also[0]) ? kept : also;
    SBX_TRY(close_between(first, lower[0] - 1));
    first = std::max(first, lower[0] + 1);
    lower = lower.subspan(1);
  }
  return close_between(first, INT_MAX);
}

Status keep_across_exec(int fd) { return check(kernel::call(SYS_fcntl, fd, F_SETFD, 0), "pass on a descriptor"); }

}  // namespace sbx::child
