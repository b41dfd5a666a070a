// Runs a plan that needs a parent, and stands in for the program towards the outside.
#pragma once

#include <span>
#include <vector>

#include "child/launch.hpp"
#include "child/namespace_helper.hpp"
#include "run/channel.hpp"
#include "run/service.hpp"
#include "run/signals.hpp"

namespace sbx::run {

struct Supervision {
  std::vector<Service*> services;
  std::span<char> title;  // the memory of this process's arguments, if it may be overwritten in a child
  Warn warn;
  bool warns_on_standard_error = true;
};

// It takes over the process: the signals, and once the program runs, standard input and output, which it closes.
// Descriptors 0 to 2 must be open.
class Supervisor final : Outside {
 public:
  Supervisor(const Plan& plan, Supervision supervision);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();  // ends a sandbox that still runs

  // After a failure the process is as it was, and another plan can be tried. The helper may be null.
  std::optional<StartFailure> start(std::unique_ptr<child::NamespaceHelper> helper);

  Outcome wait();

  pid_t init() const { return init_; }

 private:
  void deliver(const Service& to, std::string_view payload, std::span<const int> descriptors) const override;
  void stop() const override;

  child::Failure start_init(std::unique_ptr<child::NamespaceHelper> helper);
  void let_go_of_descriptors() const;
  void wait_for_event();
  void handle(const Message& message);
  void report_signals();
  void ask_init_to_kill() const;
  void stop_likewise() const;
  int stop_again_unless_busy();
  int kill_init();
  void finish(Outcome outcome);

  const Plan& plan_;
  const Supervision supervision_;
  const std::chrono::steady_clock::time_point created_ = std::chrono::steady_clock::now();
  child::Launch launch_;
  SignalQueue signals_;
  Channel channel_;
  Fd lifeline_;
  Fd proc_;
  pid_t init_ = 0;      // while it is this object's to end
  int stopped_by_ = 0;  // while the program is stopped
  std::optional<std::chrono::steady_clock::time_point> knocked_;
  std::optional<Outcome> outcome_;
};

// Fills closed standard streams with placeholders that vanish at exec, so that nothing else gets their numbers.
void occupy_standard_streams();

}  // namespace sbx::run
