// One launch, from the policy to the outcome. Every way of starting a sandbox on the native layers goes through here.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <span>

#include "policy/ways.hpp"
#include "run/channel.hpp"
#include "run/in_child.hpp"
#include "run/service.hpp"

namespace sbx::child {
class NamespaceHelper;
}

namespace sbx::run {

class PlanCache;
class Supervisor;

struct Options {
  //   command  This process becomes the program, or its supervisor.
  //   spawn    A child does.
  //   enter    This process is confined, and goes on.
  //   trial    A child is confined, runs the program or `check`, and is thrown away.
  // Whatever the way, a target that is a rehearsal is tried like a trial, and no unenforced rule refuses it.
  Way way = Way::command;
  Target target;
  Warn warn = [](std::string_view /*unheard*/) {};
  Services services;
  std::span<char> title;       // see Supervision
  PlanCache* cache = nullptr;  // for this policy
  std::function<int()> check;  // see try_in_child
  // Under Way::spawn the caller cannot be the supervisor, so this starts one, which makes a Run of its own. That has
  // the channel to the caller as its `report_fd`, to tell of a program that it could not become.
  std::function<Child(const Target&)> start_supervisor;
  int report_fd = -1;
  Service* last_service = nullptr;  // one that outlasts the run
  std::optional<Host> host;         // if it is given, nothing more is found out about it, and there is no falling back
};

class Run {
 public:
  // Throws if the way and the services do not offer all that the policy needs. The policy has to outlast the run.
  Run(const Policy& policy, Options options);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();  // ends the program if it still runs, and removes what was made for it

  // Makes the plan that start() would try first, and throws if it is refused. It changes nothing.
  void check();

  // Plans and starts. If that shows the host to lack something, it plans again without it. Under Way::command it
  // returns only if the program is supervised.
  void start();
  // The same, but a step that fails in the end is returned instead of thrown.
  std::optional<StartFailure> try_to_start();

  Outcome wait();

  // Cleans up as the destructor would, and ends this process as the program ended. Freeing the plan would only cost
  // time.
  [[noreturn]] void wait_and_exit();

  // Under Way::spawn. release() hands it over to the caller.
  const Child& child() const { return child_; }
  Child release() { return std::move(child_); }

  // Of a supervised program under Way::command; otherwise null.
  Supervisor* supervisor() const { return supervisor_.get(); }

  // As of the last attempt.
  const Plan& plan() const { return *plan_; }
  const std::optional<Host>& host() const { return options_.host; }

 private:
  bool is_rehearsal() const { return options_.target.purpose == Purpose::rehearsal; }
  bool starts_child() const { return options_.way == Way::spawn && !is_rehearsal(); }

  bool start_remembered_plan();
  Host& inspected_host();
  void start_helper();
  std::vector<std::string> make_plan();
  std::optional<StartFailure> attempt();
  std::optional<StartFailure> enter();
  std::vector<Service*> open_services();
  bool learn_from(const StartFailure& failure);
  bool make_cgroup();
  void hand_to_supervisor();
  void warn_once(std::string_view text);
  void clean_up();

  const Policy& policy_;
  Options options_;
  const bool knows_host_;
  const Warn warn_ = [this](std::string_view text) { warn_once(text); };
  std::set<std::string, std::less<>> warned_;

  std::shared_ptr<const Plan> plan_;
  Services own_services_;  // those that any plan may ask for
  std::unique_ptr<Service> cgroup_;
  std::unique_ptr<child::NamespaceHelper> helper_;
  std::unique_ptr<Supervisor> supervisor_;
  Child child_;
  std::optional<Outcome> outcome_;
};

// Under Way::command: this process becomes the program, or ends as the program did.
[[noreturn]] void run_and_exit(const Policy& policy, Options options);

}  // namespace sbx::run
