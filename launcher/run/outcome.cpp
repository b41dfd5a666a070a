#include "run/outcome.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/exit_status.hpp"
#include "run/signals.hpp"
#include "util/children.hpp"
#include "util/format.hpp"

namespace sbx::run {
namespace {

constexpr int kShellsOffset = 128;

std::chrono::microseconds duration_of(const timeval& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

}  // namespace

Usage Usage::of(const rusage& counted) {
  return {.cpu = duration_of(counted.ru_utime) + duration_of(counted.ru_stime),
          .peak_memory = static_cast<uint64_t>(counted.ru_maxrss) << 10};
}

Outcome Outcome::from_wait_status(int wait_status) {
  if (WIFSIGNALED(wait_status)) return {.end = End::signal, .signal = WTERMSIG(wait_status)};
  return {.end = End::exit, .status = WEXITSTATUS(wait_status)};
}

bool Outcome::blame(End cause, int by_signal) {
  if (end > End::signal || exit_status() != kShellsOffset + by_signal) return false;
  end = cause;
  return true;
}

int Outcome::exit_status() const {
  if (end == End::timeout) return kExitTimeout;
  return signal != 0 ? kShellsOffset + signal : status;
}

int Outcome::wait_status() const {
  return signal != 0 && end != End::timeout ? signal : wait_status_of_exit(exit_status());
}

std::optional<int> Outcome::reported_signal() const {
  if (end == End::cpu || end == End::memory || end == End::violation) return exit_status() - kShellsOffset;
  return signal != 0 ? std::optional(signal) : std::nullopt;
}

const char* name_of(Outcome::End end) {
  constexpr const char* kNames[] = {"exit", "signal", "timeout", "cpu", "memory", "output", "violation"};
  return kNames[static_cast<size_t>(end)];
}

std::string text_for_kills(uint64_t count, Outcome::End cause) {
  return text_of("{} killed {}", count == 1 ? "a process was" : text_of("{} processes were", count),
                 cause == Outcome::End::cpu ? "at the limit of cpu_seconds" : "for lack of memory");
}

json::Value fields_of(const Outcome& outcome) {
  using json::Value;
  const auto number = [](std::optional<int> value) {
    return value ? Value::number(static_cast<uint64_t>(*value)) : Value();
  };
  Value fields = Value::object();
  for (auto [key, value] : {std::pair{"end", Value::string(name_of(outcome.end))},
                            {"status", number(outcome.reported_status())},
                            {"signal", number(outcome.reported_signal())},
                            {"call", outcome.call ? Value::string(kernel::syscall_name(*outcome.call)) : Value()}})
    fields.children.emplace_back(std::move(value)).key = key;
  return fields;
}

std::optional<std::chrono::milliseconds> cpu_time_of(pid_t process, CpuClock kind) {
  const auto clock = static_cast<clockid_t>(~static_cast<unsigned>(process) << 3 | static_cast<unsigned>(kind));
  timespec time{};
  if (clock_gettime(clock, &time) != 0) return std::nullopt;
  return std::chrono::seconds(time.tv_sec) + std::chrono::milliseconds(time.tv_nsec / 1'000'000);
}

void exit_like(const Outcome& outcome) {
  if (WIFSIGNALED(outcome.wait_status())) {
    prctl(PR_SET_DUMPABLE, 0);  // a core of the supervisor could replace the program's
    take_default_action(outcome.signal);
  }
  kernel::exit_process(outcome.exit_status());
}

}  // namespace sbx::run
