#pragma once

#include <chrono>

#include "base/status.hpp"
#include "kernel/fd.hpp"

namespace sbx {

// A descriptor that becomes readable when the time has come.
class Timer {
 public:
  int fd() const { return fd_.get(); }
  bool is_open() const { return fd_.valid(); }

  Status open();

  // Each replaces the setting before. A duration of zero stops the timer.
  Status tick_every(std::chrono::nanoseconds period) const { return set(period, period); }
  Status tick_after(std::chrono::nanoseconds pause) const { return set(pause, {}); }

  // Whether it has ticked since this was last asked.
  bool take_ticks() const;

 private:
  Status set(std::chrono::nanoseconds first, std::chrono::nanoseconds period) const;

  Fd fd_;
};

}  // namespace sbx
