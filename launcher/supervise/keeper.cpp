#include "supervise/keeper.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "base/exit_status.hpp"
#include "changes/store.hpp"
#include "child/descriptors.hpp"
#include "child/shared_clone.hpp"
#include "supervise/descendants.hpp"
#include "supervise/protocol.hpp"
#include "util/error.hpp"

namespace sbx::supervise {
namespace {

using child::Failure;
using Clock = std::chrono::steady_clock;
using Kind = Message::Kind;

constexpr std::chrono::seconds kGrace{2};  // between a timeout's SIGTERM and its SIGKILL

// Remembers the signals that the keeper got itself, until the supervisor has had the chance to report the same ones.
class Witness {
 public:
  void saw(uint32_t signal) { ++recent_.at(signal); }

  bool also_saw(int signal) {
    for (Counts* counts : {&pinged_, &recent_}) {
      unsigned& count = counts->at(static_cast<size_t>(signal));
      if (count == 0) continue;
      // Ordinary signals merge while they are pending, so their number says nothing.
      if (signal >= kFirstQueuedSignal) --count;
      return true;
    }
    return false;
  }

  bool begin_ping() {
    if (awaits_pong_ || recent_ == Counts{}) return false;
    awaits_pong_ = true;
    pinged_ = std::exchange(recent_, {});
    return true;
  }

  void end_ping() {
    pinged_ = {};
    awaits_pong_ = false;
  }

 private:
  static constexpr int kFirstQueuedSignal = 32;
  using Counts = std::array<unsigned, NSIG>;

  Counts recent_{};
  Counts pinged_{};
  bool awaits_pong_ = false;
};

class Keeper : KeeperSetup {
 public:
  explicit Keeper(const KeeperSetup& setup) : KeeperSetup(setup) {}

  [[noreturn]] void run() {
    Failure failure = launch.build_views(launch.deferrable_namespaces());
    if (!failure) failure = {Failure::Phase::build_sandbox, prepare_self()};
    if (!failure) failure = start_program();
    if (failure) {
      send_message(socket, {Kind::failed, 0, failure});
      leave(kExitRefused);
    }
    let_go_of_descriptors();
    send_message(socket, {Kind::started});
    if (plan.timeout_ms) deadline_ = Clock::now() + std::chrono::milliseconds(*plan.timeout_ms);
    for (;;) wait_for_event();
  }

 private:
  Status prepare_self() const {
    // Whoever signals sbx-launch by name means the supervisor, and must not seem to have signalled the group.
    constexpr std::string_view kName = "sbx-keeper";
    prctl(PR_SET_NAME, kName.data());
    std::fill(title.begin(), title.end(), '\0');
    if (title.size() > kName.size()) kName.copy(title.data(), kName.size());
    wake_when_readable(lifeline, true);
    for (const int lock : held) {
      if (!plan.confinement.own_pids) SBX_TRY(changes::note_namespace(lock, proc));
    }
    for (Attendant* attendant : attendants) SBX_TRY(attendant->begin_inside());
    SBX_TRY(check(kernel::call(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1), "become a subreaper"));
    return check(kernel::call(SYS_prctl, PR_SET_DUMPABLE, 0), "shield the keeper from the program");
  }

  Failure start_program() {
    // These came before there was a program to get them.
    while (signals.next()) continue;
    const pid_t keeper = getpid();
    int observer = -1;
    for (const Attendant* attendant : attendants) observer = std::max(observer, attendant->programs_socket());
    Failure failure;
    const long pid = child::clone_until_exec(CLONE_VM, nullptr, [&] {
      signals.restore();
      failure = launch.confine(keeper, observer);
      if (!failure) failure = launch.exec();
    });
    program_ = static_cast<pid_t>(pid);
    if (pid > 0 && failure) waitpid(program_, nullptr, 0);
    return pid < 0 ? Failure{Failure::Phase::build_sandbox, check(pid, "start the program")} : failure;
  }

  // A pipe that the program closes must be closed.
  void let_go_of_descriptors() const {
    std::vector<int> needed{signals.fd(), socket, lifeline, proc};
    needed.insert(needed.end(), held.begin(), held.end());
    for (const Attendant* attendant : attendants) needed.push_back(attendant->inside_fd());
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
    std::vector<pollfd> watched{{signals.fd(), POLLIN, 0}, {socket, POLLIN, 0}};
    for (const Attendant* attendant : attendants) watched.push_back({attendant->inside_fd(), POLLIN, 0});
    poll(watched.data(), watched.size(), milliseconds_left());
    for (size_t i = 0; i < attendants.size(); ++i) {
      if (watched[2 + i].revents != 0) attendants[i]->serve_inside();
    }
    note_signals();
    reap();
    if (watched[1].revents != 0) obey(receive_message(socket));
    if (milliseconds_left() == 0) time_out();
    // A message would wake a supervisor that has stopped along with the program.
    if (!stopped_ && witness_.begin_ping()) send_message(socket, {Kind::ping});
  }

  void note_signals() {
    while (const auto signal = signals.next()) {
      if (signal->ssi_signo != SIGCHLD) witness_.saw(signal->ssi_signo);
    }
  }

  void obey(const std::optional<Message>& message) {
    if (!message) {
      end_sandbox();
      leave(0);
    }
    if (message->kind == Kind::pong) return witness_.end_ping();
    note_signals();
    if (!witness_.also_saw(message->value) || getpgid(program_) != getpgrp()) kill(program_, message->value);
  }

  void reap() {
    int status = 0;
    while (const pid_t pid = require(waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WALL), "wait")) {
      if (pid != program_) continue;
      if (WIFEXITED(status) || WIFSIGNALED(status)) finish(status);
      stopped_ = WIFSTOPPED(status);
      send_message(socket, {stopped_ ? Kind::stopped : Kind::continued, WSTOPSIG(status)});
    }
  }

  void time_out() {
    if (timed_out_) finish(0);
    timed_out_ = true;
    deadline_ = Clock::now() + kGrace;
    for (const int signal : {SIGTERM, SIGCONT}) kill(plan.confinement.own_pids ? -1 : program_, signal);
  }

  void end_sandbox() const { plan.confinement.own_pids ? end_namespace() : end_descendants(proc); }

  [[noreturn]] void finish(int status) const {
    if (timed_out_ || plan.confinement.own_pids) end_sandbox();
    // Without a pid namespace, daemons outlive the program, as they would outside. They still use its overlays.
    const bool lingers = !held.empty() && waitpid(-1, nullptr, WNOHANG | __WALL) >= 0;
    send_message(socket, {timed_out_ ? Kind::timed_out : lingers ? Kind::ended_leaving_daemons : Kind::ended, status});
    while (lingers && waitpid(-1, nullptr, __WALL) > 0) continue;
    leave(0);
  }

  [[noreturn]] void leave(int status) const {
    for (const int lock : held) {
      if (!plan.confinement.own_pids) changes::forget_namespace(lock);
    }
    kernel::exit_process(status);
  }

  pid_t program_ = 0;
  Witness witness_;
  std::optional<Clock::time_point> deadline_;
  bool timed_out_ = false;
  bool stopped_ = false;
};

}  // namespace

void run_keeper(const KeeperSetup& setup) {
  try {
    Keeper(setup).run();
  } catch (...) {  // it must not unwind into the supervisor's stack frames
    kernel::exit_process(kExitRefused);
  }
}

}  // namespace sbx::supervise
