// --log: counts repeated events, and keeps to a budget however many the program causes.
#pragma once

#include <chrono>
#include <map>

#include "observe/event_line.hpp"
#include "observe/log_writer.hpp"
#include "run/service.hpp"
#include "util/timer.hpp"

namespace sbx::observe {

class Log final : public run::Service, public Recorder {
 public:
  explicit Log(const std::string& name) : writer_(name) {}
  ~Log() override;

  void record(std::string_view event, const std::string& key, const std::function<json::Value()>& fields) override;
  void lose(uint64_t events) override { writer_.lose(events); }
  // A child of this process goes on with it.
  void abandon() { is_open_ = false; }

  void prepare(const Policy& policy, Target& target, const run::Warn& warn) override;
  bool open(const Plan& plan) override;
  bool outlasts_program() const override { return is_hidden_; }  // to be covered again after a rotation
  void begin() override;
  int fd() const override { return timer_.fd(); }
  void serve() override;
  void finish(run::Outcome& outcome) override;
  bool may_warn() const override { return true; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::string_view event;
    json::Value fields;
    uint64_t unwritten = 0;
    Clock::time_point due;
    std::chrono::seconds pause{0};  // between its lines
  };

  void write_if_due(Entry& entry, Clock::time_point now);
  void set_timer(bool on);
  void close(const json::Value& fields);

  LogWriter writer_;
  const Target* target_ = nullptr;
  run::Warn warn_;
  const pid_t launcher_ = getpid();
  bool is_open_ = false;
  bool is_hidden_ = false;
  Timer timer_;
  bool is_timer_on_ = false;
  std::map<std::string, Entry> entries_;
  Clock::time_point spent_until_;  // the budget is time, which each byte uses up
};

}  // namespace sbx::observe
