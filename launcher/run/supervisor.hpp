// Runs a plan that needs a parent, and stands in for the first program towards the outside.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "child/launch.hpp"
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
class Supervisor {
 public:
  Supervisor(const Plan& plan, Supervision supervision);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();  // ends a sandbox that still runs

  // After a failure the process is as it was, and another plan can be tried.
  std::optional<StartFailure> start();

  // Starts a further program in the sandbox, or throws. It gets `descriptors` as its three standard streams and its
  // kept ones, in their order. It is killed when the first program ends.
  ProgramId add(const ProcessPlan& plan, std::span<const int> descriptors);

  void signal(ProgramId program, int signal) const { channel_.send({Message::Kind::signal, program, signal}); }

  Outcome wait(ProgramId program = kFirstProgram);

  pid_t init() const { return init_; }

 private:
  child::Failure start_init();
  void let_go_of_descriptors() const;
  void wait_for_event();
  void handle(Message message);
  void report_signals() const;
  void ask_init_to_kill() const;
  void stop_likewise(int signal) const;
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
  pid_t init_ = 0;  // while it is this object's to end
  ProgramId last_program_ = kFirstProgram;
  std::optional<Message> answer_;  // to the last start of a program
  std::map<ProgramId, Outcome> outcomes_;
};

// Fills closed standard streams with placeholders that vanish at exec, so that nothing else gets their numbers.
void occupy_standard_streams();

}  // namespace sbx::run
