#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "kernel/fd.hpp"
#include "plan/plan.hpp"
#include "policy/needs.hpp"
#include "run/outcome.hpp"
#include "util/error.hpp"

namespace sbx::run {

using Warn = std::function<void(std::string_view)>;

class Service;
class Zygote;

// What the init lends to a service.
struct Inside {
  int proc = -1;  // the host's /proc, if the sandbox has no pid namespace
  Warn warn;
  Zygote* zygote = nullptr;
};

// What the supervisor does for a service.
class Outside {
 public:
  // For the service's copy in the init. It waits for a busy init, and throws if that is stopped or stuck.
  virtual void deliver(const Service& to, std::string_view payload, std::span<const int> descriptors) const = 0;
  // Ends the sandbox as a timeout would.
  virtual void stop() const = 0;

 protected:
  ~Outside() = default;
};

// A feature that works beside a supervised program. The init is cloned from the supervisor, so each has a copy of it.
// The methods are listed in the order in which they are called.
class Service {
 public:
  Service() = default;
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  virtual ~Service() = default;

  // A Run refuses a key whose need neither it nor a service meets.
  virtual Needs offers() const { return {}; }

  // For a forecast: what is wrong with the inputs that a launch reads and a rehearsal does without.
  virtual std::vector<Error> faulty_inputs(const Policy& /*policy*/) const { return {}; }

  // Once, before planning. It may add to the target. The policy and `warn` outlast the service.
  virtual void prepare(const Policy& /*policy*/, Target& /*target*/, const Warn& /*warn*/) {}

  // Before each attempt to start a plan that is not refused, whether it is supervised or not.
  virtual void before_start() {}

  // Before each attempt to start a supervised plan. False if that plan has no use for the service.
  virtual bool open(const Plan& plan) = 0;

  // In the init: in the namespaces before their views are built, and then with the views, before the program starts.
  virtual Status enter_inside() { return {}; }
  virtual Status begin_inside(const Inside& /*inside*/) { return {}; }
  // The cgroup.procs that each program has to enter.
  virtual int cgroup_members() const { return -1; }
  // Whether it may start further programs.
  virtual bool needs_zygote() const { return false; }
  // The program's process sends its identity and its filter's listener through this, just before exec.
  virtual int programs_socket() const { return -1; }
  // The init closes all the service's descriptors but these and inside_fd().
  virtual std::vector<int> kept_inside() const { return {}; }
  // serve_inside() is called whenever this is readable.
  virtual int inside_fd() const { return -1; }
  virtual void serve_inside() {}
  // What Outside::deliver has sent.
  virtual void receive_inside(std::string_view /*payload*/, std::span<Fd> /*descriptors*/) {}
  // For the further programs: a child has stopped or ended; whether any runs; their time is up; they have to go now.
  virtual void note_child(pid_t /*pid*/, int /*wait_status*/) {}
  virtual bool has_programs() const { return false; }
  virtual void signal_programs(int /*signal*/) {}
  virtual void end_programs(bool /*timed_out*/) {}
  // Before the init ends all the processes; and once the program has ended, to say why and what was used.
  virtual void kill_inside() {}
  virtual void account(Outcome& /*outcome*/) {}
  // Whether the init has to stay for as long as any process that the program left behind.
  virtual bool outlasts_program() const { return false; }
  virtual void end_inside() {}

  // In the supervisor: once the init exists, whenever the descriptor is readable, and after the program has ended.
  virtual void connect(const Outside& /*outside*/) {}
  virtual void begin() {}
  virtual int fd() const { return -1; }
  virtual void serve() {}
  virtual void hang_up() { serve(); }                  // the descriptor has nothing to read, and never will
  virtual bool ends_sandbox() const { return false; }  // asked after it has been served
  virtual void finish(Outcome& /*outcome*/) {}
  // Once every service has finished. If the supervisor is killed first, the init calls it.
  virtual void conclude(const Outcome& /*outcome*/) {}

  // Before the supervisor stops along with the program, and after it has been continued.
  virtual void pause(bool /*on*/) {}
  virtual bool keeps_supervisor_awake() const { return false; }
  // Whether a supervisor that a knock has woken has to finish something before it stops again.
  virtual bool is_busy() const { return false; }

  // Whether the supervisor has to keep standard error open for it.
  virtual bool may_warn() const { return false; }
};

using Services = std::vector<std::unique_ptr<Service>>;

template <typename Kind, typename... Arguments>
Kind& add_service(Services& services, Arguments&&... arguments) {
  return static_cast<Kind&>(*services.emplace_back(std::make_unique<Kind>(std::forward<Arguments>(arguments)...)));
}

// For code that rehearses launches, and lies below the features that they need.
using ServicesFor = Services (*)(const Policy&);

}  // namespace sbx::run
