#pragma once

#include <chrono>
#include <string_view>

namespace sbx {

// Counts work on standard error. It is silent unless that is a terminal and the work drags on.
class Progress {
 public:
  // `what` is text of sbx's own. The total may be unknown.
  explicit Progress(std::string_view what, size_t total = 0);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void step();

 private:
  using Clock = std::chrono::steady_clock;

  std::string_view what_;
  size_t total_;
  size_t done_ = 0;
  bool is_shown_ = false;
  Clock::time_point next_;
};

}  // namespace sbx
