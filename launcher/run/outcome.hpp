// How a program ended, and what it used.
#pragma once

#include <sys/resource.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "kernel/syscalls.hpp"
#include "policy/json.hpp"

namespace sbx::run {

struct Usage {
  std::chrono::microseconds wall{};
  std::chrono::microseconds cpu{};
  uint64_t peak_memory = 0;
  bool is_exact = false;

  static Usage of(const rusage& counted);
};

// It holds no pointer, so it can pass between processes as it is.
struct Outcome {
  enum class End : uint8_t { exit, signal, timeout, cpu, memory, output, violation };

  End end = End::exit;
  int status = 0;  // if it exited
  int signal = 0;  // if one ended it
  std::optional<kernel::SyscallId> call;
  Usage usage;

  static Outcome from_wait_status(int wait_status);

  bool succeeded() const { return end == End::exit && status == 0; }

  // The sandbox has killed a process with that signal. That is why the program ended if it died so itself, or gave the
  // status that a shell gives for such a child. Returns whether it is.
  bool blame(End cause, int by_signal);

  // As a shell would report it, and 124 for a timeout.
  int exit_status() const;
  // Of a supervisor that ends like it.
  int wait_status() const;

  // As users get them: a status only for a plain exit, so that a 0 always means success.
  std::optional<int> reported_status() const { return end == End::exit ? std::optional(status) : std::nullopt; }
  std::optional<int> reported_signal() const;
};

const char* name_of(Outcome::End end);

// Tells the user of processes that a limit has ended.
std::string text_for_kills(uint64_t count, Outcome::End cause);

// end, status, signal and call, each null where it does not apply.
json::Value fields_of(const Outcome& outcome);

// The kernel's numbers. RLIMIT_CPU goes by ticks, which on a busy machine can be a sixth ahead of the truth.
enum class CpuClock { ticks = 0, exact = 2 };

// All its threads'. A zombie still has it.
std::optional<std::chrono::milliseconds> cpu_time_of(pid_t process, CpuClock kind);

inline bool has_used_up_cpu(pid_t process, std::optional<uint64_t> limit_ms) {
  return limit_ms && cpu_time_of(process, CpuClock::ticks) >= std::chrono::milliseconds(*limit_ms);
}

// Ends this process with the same status, or by the same signal.
[[noreturn]] void exit_like(const Outcome& outcome);

}  // namespace sbx::run
