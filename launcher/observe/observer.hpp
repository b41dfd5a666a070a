// Receives the calls that the filter diverts, shows them to a watcher, and gives each the answer that the filter would
// have given. A watcher has no say in that. If the observer dies, the kernel fails every diverted call.
#pragma once

#include <chrono>

#include "kernel/fd.hpp"
#include "observe/call.hpp"
#include "plan/plan.hpp"
#include "run/service.hpp"

namespace sbx::observe {

struct Notification {
  const Call& call;
  uint8_t outcome;  // under `selection`
  const seccomp::Selection& selection;
  const seccomp::Identity& self;
  bool loading;  // stage 2 has not begun
};

class Watcher {
 public:
  Watcher() = default;
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  virtual ~Watcher() = default;

  // What the plan has to divert.
  virtual Observation observation(const Policy& policy) const = 0;
  virtual void begin(const Policy& /*policy*/, const Plan& /*plan*/) {}
  virtual void see(const Notification& notification) = 0;
  virtual void finish(bool succeeded) = 0;
};

class Observer : public run::Service {
 public:
  explicit Observer(Watcher& watcher) : watcher_(watcher) {}

  void prepare(const Policy& policy, Target& target, const run::Warn& warn) override;
  bool open(const Plan& plan) override;
  int programs_socket() const override { return programs_end_.get(); }

  void begin() override;
  int fd() const override { return listener_.get(); }
  void serve() override;
  void finish(run::Outcome& outcome) override;
  bool may_warn() const override { return true; }

 private:
  void serve_leftovers();
  int answer(const Call& call);
  void kill_for_violation(const Call& call);

  Watcher& watcher_;
  const Policy* policy_ = nullptr;
  const Plan* plan_ = nullptr;
  run::Warn warn_;
  seccomp::Selection exact_;
  seccomp::Identity self_;
  bool loading_ = false;
  bool has_missed_calls_ = false;
  bool had_to_kill_ = false;  // a process that would have caught or ignored SIGSYS is ended by SIGKILL instead
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Fd own_end_;
  Fd programs_end_;
  Fd listener_;
};

}  // namespace sbx::observe
