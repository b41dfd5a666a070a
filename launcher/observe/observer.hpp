// Shows the calls that the filter diverts to a watcher, for as long as there is anybody to tell.
#pragma once

#include <chrono>

#include "observe/log.hpp"
#include "observe/understudy.hpp"
#include "run/service.hpp"

namespace sbx::observe {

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
  // Whether it matters if calls go unseen.
  virtual bool is_thorough() const { return true; }
};

class Observer : public run::Service {
 public:
  // The log has to come after this among the services. If `only_logs`, the launcher has nothing to say at the end, so
  // it does not wait for the program's daemons: a copy of it goes on watching them.
  explicit Observer(Watcher& watcher, Log* log = nullptr, bool only_logs = false)
      : watcher_(watcher), log_(log), only_logs_(only_logs) {}

  void prepare(const Policy& policy, Target& target, const run::Warn& warn) override;
  bool open(const Plan& plan) override;
  int programs_socket() const override { return programs_end_.get(); }

  void begin() override;
  int fd() const override { return listener_ && !has_ended_ ? listener_->fd() : -1; }
  void serve() override;
  void hang_up() override { has_ended_ = listener_->has_ended(); }
  void pause(bool on) override;
  void finish(run::Outcome& outcome) override;
  bool may_warn() const override { return true; }

 private:
  void miss(uint64_t calls, std::string_view why);
  void serve_leftovers();
  bool leave_to_successor(run::Outcome& outcome);

  Watcher& watcher_;
  Log* log_;
  bool only_logs_;
  const Policy* policy_ = nullptr;
  const Plan* plan_ = nullptr;
  run::Warn warn_;
  bool has_missed_calls_ = false;
  bool has_ended_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Fd own_end_;
  Fd programs_end_;
  std::optional<Listener> listener_;
  std::optional<Understudy> understudy_;
};

}  // namespace sbx::observe
