// What the library knows of the children that it has started. An sbx_child has no room for it, and callers are free to
// reap a child by themselves, so it is kept here, by pid.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "api/mailbox.hpp"
#include "run/service.hpp"

namespace sbx::api {

struct ChildRecord {
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  std::weak_ptr<const run::Warn> warn;  // it goes with the prepared sandbox
  bool kills_for_violations = false;
  std::optional<uint64_t> cpu_ms;

  // If the child is a supervisor.
  bool is_supervisor = false;
  pid_t init = 0;
  std::optional<Mailbox> mailbox;
  std::optional<Spool> spools[2];  // of standard output and error
};

struct Ended {
  int wait_status = 0;
  run::Outcome outcome;
  std::shared_ptr<ChildRecord> record;
};

void remember_child(pid_t pid, std::shared_ptr<ChildRecord> record);

// Whether it can be reaped within that time. Meanwhile its warnings are passed on.
bool await_child(pid_t pid, int pidfd, std::optional<std::chrono::milliseconds> timeout);

// Without `wants_outcome`, only the status is right.
Ended reap_child(pid_t pid, int pidfd, bool wants_outcome);

void signal_child(pid_t pid, int pidfd, int signal);

}  // namespace sbx::api
