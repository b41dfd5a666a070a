#include "util/timer.hpp"

#include <sys/timerfd.h>

namespace sbx {

Status Timer::open() {
  fd_ = Fd(kernel::call(SYS_timerfd_create, CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  return check(fd_.get(), "make a timer");
}

Status Timer::set(std::chrono::nanoseconds first, std::chrono::nanoseconds period) const {
  constexpr std::chrono::seconds kSecond(1);
  const itimerspec setting{{period / kSecond, (period % kSecond).count()},
                           {first / kSecond, (first % kSecond).count()}};
  return check(kernel::call(SYS_timerfd_settime, fd_.get(), 0, &setting, nullptr), "set a timer");
}

bool Timer::take_ticks() const {
  uint64_t ticks = 0;
  return kernel::call(SYS_read, fd_.get(), &ticks, sizeof ticks) > 0;
}

}  // namespace sbx
