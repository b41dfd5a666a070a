// How a program ended.
#pragma once

#include <cstdint>

namespace sbx::run {

struct Outcome {
  enum class End : uint8_t { exit, signal, timeout };

  End end = End::exit;
  int status = 0;  // of an exit
  int signal = 0;  // that ended it

  static Outcome from_wait_status(int wait_status);

  bool succeeded() const { return end == End::exit && status == 0; }

  // As a shell would report it, and 124 for a timeout.
  int exit_status() const;
};

// Ends this process with the same status, or by the same signal.
[[noreturn]] void exit_like(const Outcome& outcome);

}  // namespace sbx::run
