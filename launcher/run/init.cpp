#include "run/init.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "child/descriptors.hpp"
#include "child/placement.hpp"
#include "child/shared_clone.hpp"
#include "run/descendants.hpp"
#include "run/group_signals.hpp"
#include "run/zygote.hpp"

namespace sbx::run {
namespace {

class Init : InitSetup {
 public:
  explicit Init(const InitSetup& setup) : InitSetup(setup) {}

  [[noreturn]] void run() {
    Failure failure = build_sandbox();
    if (!failure && is_moved && !channel.receive()) leave(kExitRefused);
    if (!failure) failure = start_program();
    if (failure) {
      channel.send(FailureFrame(failure));
      leave(kExitRefused);
    }
    let_go_of_descriptors();
    channel.send({Kind::started});
    if (plan.timeout_ms) deadline_ = Clock::now() + std::chrono::milliseconds(*plan.timeout_ms);
    for (;;) wait_for_event();
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Failure = child::Failure;
  using Kind = Message::Kind;

  static constexpr auto kBuilding = Failure::Step::build_sandbox;

  static Usage childrens_usage() {
    rusage counted{};
    getrusage(RUSAGE_CHILDREN, &counted);
    return Usage::of(counted);
  }

  static bool has_running_children() {
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) continue;
    return reaped == 0;
  }

  Failure build_sandbox() {
    for (Service* service : services) {
      if (const Failure failure{kBuilding, service->enter_inside()}) return failure;
    }
    if (const Failure failure = launch.sandbox.build(helper != nullptr)) return failure;
    if (const Failure failure{Failure::Step::set_up_namespaces, helper != nullptr ? helper->enter_network() : Status{}})
      return failure;
    return {kBuilding, prepare_self()};
  }

  Status prepare_self() const {
    // Whoever signals sbx-launch by name means the supervisor, and must not seem to have signalled the group.
    constexpr std::string_view kName = "sbx-init";
    prctl(PR_SET_NAME, kName.data());
    std::fill(title.begin(), title.end(), '\0');
    if (title.size() > kName.size()) kName.copy(title.data(), kName.size());
    wake_when_readable(lifeline, true);
    for (Service* service : services) SBX_TRY(service->begin_inside(inside_));
    SBX_TRY(check(kernel::call(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1), "become a subreaper"));
    return check(kernel::call(SYS_prctl, PR_SET_DUMPABLE, 0), "shield the init from the program");
  }

  Failure start_program() {
    child::Ties ties{.parent = getpid(), .gate = helper != nullptr && !is_moved ? channel.fd() : -1};
    for (const Service* service : services) {
      ties.observer = std::max(ties.observer, service->programs_socket());
      ties.cgroup = std::max(ties.cgroup, service->cgroup_members());
    }
    if (std::ranges::any_of(services, &Service::needs_zygote)) {
      if (const Failure failure{kBuilding, zygote_.prepare(launch.process.plan(), ties)}) return failure;
    }
    Failure failure;
    const child::CpuPin pin(plan.namespaces.flags != 0);
    const auto start = [&] {
      cpu_before_ = childrens_usage().cpu;
      started_ = Clock::now();
      while (signals.next()) continue;  // these came before there was a program to get them
      return child::clone_until_exec(CLONE_VM, nullptr, [&] { failure = become_program(ties, pin); });
    };
    long pid = start();
    if (pid == -EAGAIN && ties.gate >= 0 && child::await_gate(ties.gate).ok()) pid = start();
    static_cast<void>(pin.release());  // the init can work on one processor too
    if (pid < 0) return {kBuilding, check(pid, "start the program")};
    if (failure) {
      waitpid(static_cast<pid_t>(pid), nullptr, 0);
      zygote_.dismiss();
      return failure;
    }
    program_ = static_cast<pid_t>(pid);
    for (const int signal : kTerminalStops) {
      if (!was_caught_before_exec(signal)) continue;
      note_signals();
      group_signals_.forget(signal);
    }
    return {};
  }

  // In the child.
  Failure become_program(child::Ties& ties, const child::CpuPin& pin) {
    if (const Failure failure = launch.process.enter_domain(ties)) return failure;
    if (const Failure failure{kBuilding, pin.release()}) return failure;
    zygote_.split_off(launch.process.second_ruleset(), ties);
    catch_stops_until_exec();
    signals.restore();
    return launch.process.become_program(ties);
  }

  // A pipe that the program closes must be closed.
  void let_go_of_descriptors() {
    std::vector<int> needed{signals.fd(), channel.fd(), lifeline, proc, zygote_.keep_own_end()};
    for (const Service* service : services) {
      const std::vector<int> kept = service->kept_inside();
      needed.insert(needed.end(), kept.begin(), kept.end());
      needed.push_back(service->inside_fd());
    }
    std::sort(needed.begin(), needed.end());
    static_cast<void>(child::close_all_but(needed));
    for (int stream = 0; stream <= 2; ++stream) close(stream);
  }

  int milliseconds_left() const {
    if (!deadline_) return -1;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline_ - Clock::now()).count();
    return static_cast<int>(std::clamp<int64_t>(left, 0, INT32_MAX));
  }

  void wait_for_event() {
    std::vector<pollfd> watched{{signals.fd(), POLLIN, 0}, {has_ended_ ? -1 : channel.fd(), POLLIN, 0}};
    for (const Service* service : services) watched.push_back({service->inside_fd(), POLLIN, 0});
    poll(watched.data(), watched.size(), milliseconds_left());
    for (size_t i = 0; i < services.size(); ++i) {
      if (watched[2 + i].revents != 0) services[i]->serve_inside();
    }
    note_signals();
    reap();
    if (outcome_ && std::ranges::none_of(services, &Service::has_programs)) finish(*std::exchange(outcome_, {}));
    if (has_ended_) return;
    // A message would wake a supervisor that has stopped along with the program. So would the ping below.
    if (!stopped_) send_warnings();
    if (watched[1].revents != 0) obey(channel.receive());
    if (milliseconds_left() == 0) time_out();
    if (!stopped_ && !has_ended_ && group_signals_.begin_ping()) channel.send({Kind::ping});
  }

  void send_warnings() {
    for (std::string& text : std::exchange(warnings_, {})) channel.send({Kind::warning, 0, std::move(text)});
  }

  void note_signals() {
    while (const auto signal = signals.next()) {
      if (signal->ssi_signo != SIGCHLD) group_signals_.note(signal->ssi_signo);
    }
  }

  void obey(std::optional<Message> message) {
    if (!message) conclude_alone();
    if (message->kind == Kind::kill) finish_by_force();
    if (message->kind == Kind::stop && !timed_out_) time_out();
    if (message->kind == Kind::pong) group_signals_.end_ping();
    if (message->kind == Kind::signal) pass_on(message->value);
    if (message->kind == Kind::deliver)
      services[static_cast<size_t>(message->value)]->receive_inside(message->payload, message->descriptors);
  }

  void pass_on(int signal) {
    note_signals();
    const bool has_it_already = group_signals_.take(signal) && getpgid(program_) == getpgrp();
    if (program_ > 0 && !has_it_already) kill(program_, signal);
  }

  // Each is looked at before it is reaped, while its own time can still be told from its children's.
  void reap() {
    for (siginfo_t changed{};; changed = {}) {
      const int result = waitid(P_ALL, 0, &changed, WNOHANG | WEXITED | WSTOPPED | WCONTINUED | WNOWAIT | __WALL);
      if (result < 0 && has_ended_) leave(0);
      if (result < 0 && outcome_) return;
      require(result, "wait");
      const pid_t pid = changed.si_pid;
      if (pid == 0) return;
      const bool is_spent = pid == program_ && has_used_up_cpu(pid, plan.cpu_ms);
      if (changed.si_code <= CLD_DUMPED) zygote_.note_end_of(pid);
      int status = 0;
      if (waitpid(pid, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL) <= 0) continue;
      if (pid == program_) report_change(status, is_spent);
      for (Service* service : services) service->note_child(pid, status);
    }
  }

  void report_change(int status, bool is_spent) {
    if (WIFEXITED(status) || WIFSIGNALED(status)) {
      program_ = 0;
      Outcome outcome = Outcome::from_wait_status(status);
      if (is_spent) outcome.blame(Outcome::End::cpu, SIGKILL);
      return timed_out_ ? void(outcome_ = outcome) : finish(outcome);
    }
    stopped_ = WIFSTOPPED(status);
    channel.send({stopped_ ? Kind::stopped : Kind::continued, WSTOPSIG(status)});
  }

  void time_out() {
    if (timed_out_) return finish_by_force();
    timed_out_ = true;
    deadline_ = Clock::now() + std::chrono::milliseconds(plan.kill_after_ms);
    for (const int signal : {SIGTERM, SIGCONT}) {
      if (plan.own_pids) {
        kill(-1, signal);
        continue;
      }
      kill(program_, signal);
      for (Service* service : services) service->signal_programs(signal);
    }
  }

  void end_further_programs() {
    for (Service* service : services) service->end_programs(timed_out_);
    if (!plan.own_pids) zygote_.dismiss();
  }

  void end_sandbox() {
    program_ = 0;
    end_further_programs();
    for (Service* service : services) service->kill_inside();
    plan.own_pids ? end_namespace() : end_descendants(proc);
  }

  // What is known only here. An end that sbx has forced is no limit's doing.
  void account(Outcome& outcome, bool is_forced) {
    outcome.usage = childrens_usage();
    outcome.usage.cpu -= cpu_before_;
    outcome.usage.wall = std::chrono::ceil<std::chrono::microseconds>(Clock::now() - started_);
    const Outcome::End end = outcome.end;
    for (Service* service : services) service->account(outcome);
    if (is_forced) outcome.end = end;
    if (timed_out_) outcome.end = Outcome::End::timeout;
  }

  void finish_by_force() {
    end_sandbox();
    finish(std::exchange(outcome_, {}).value_or(Outcome::from_wait_status(SIGKILL)), true);
  }

  [[noreturn]] void conclude_alone() {
    end_sandbox();
    Outcome outcome = Outcome::from_wait_status(SIGKILL);
    account(outcome, true);
    for (Service* service : services) {
      try {
        service->conclude(outcome);
      } catch (const Error&) {  // there is nobody left to tell
      }
    }
    leave(0);
  }

  // Without a pid namespace, daemons outlive the program, as they would outside. Some services have to last as long.
  void finish(Outcome outcome, bool is_forced = false) {
    end_further_programs();
    if (plan.is_measured && !plan.own_pids && !timed_out_ && has_running_children())
      warnings_.emplace_back("what the program left running was ended, so that all of it could be measured");
    if (timed_out_ || plan.own_pids || plan.is_measured) end_sandbox();
    const bool stays =
        !plan.own_pids && std::ranges::any_of(services, &Service::outlasts_program) && has_running_children();
    account(outcome, is_forced);
    send_warnings();
    channel.send(Message::of(outcome, stays));
    if (!stays) leave(0);
    close(channel.fd());  // or the callers of exec that are still in it would wait for the daemons
    has_ended_ = true;
    deadline_.reset();
  }

  [[noreturn]] void leave(int status) const {
    for (Service* service : services) service->end_inside();
    kernel::exit_process(status);
  }

  std::vector<std::string> warnings_;  // still to be sent
  Zygote zygote_;
  const Inside inside_{proc, [this](std::string_view text) { warnings_.emplace_back(text); }, &zygote_};
  pid_t program_ = 0;               // the first one, while it runs
  std::optional<Outcome> outcome_;  // its, while further programs use up their grace
  GroupSignals group_signals_;
  Clock::time_point started_;
  std::chrono::microseconds cpu_before_{};  // of the helpers that built the sandbox
  std::optional<Clock::time_point> deadline_;
  bool timed_out_ = false;
  bool stopped_ = false;    // the first program is
  bool has_ended_ = false;  // it has, and only what it left behind runs
};

}  // namespace

void run_init(const InitSetup& setup) {
  try {
    Init(setup).run();
  } catch (...) {  // it must not unwind into the supervisor's stack frames
    kernel::exit_process(kExitRefused);
  }
}

}  // namespace sbx::run
