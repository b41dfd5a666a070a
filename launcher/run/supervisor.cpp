#include "run/supervisor.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "child/placement.hpp"
#include "run/descendants.hpp"
#include "run/foreground.hpp"
#include "run/init.hpp"
#include "util/children.hpp"
#include "util/files.hpp"

namespace sbx::run {
namespace {

// The kernel signals a group's members one by one, under a lock that this harmless call has to wait for.
void wait_out_group_signals() { setpgid(0, getpgrp()); }

}  // namespace

Supervisor::Supervisor(const Plan& plan, Supervision supervision)
    : plan_(plan), supervision_(std::move(supervision)), launch_(plan, plan.process().invocation) {}

Supervisor::~Supervisor() {
  if (init_ > 0) kill_init();
}

std::optional<StartFailure> Supervisor::start(std::unique_ptr<child::NamespaceHelper> helper) {
  if (const child::Failure failure = start_init(std::move(helper))) {
    signals_.restore();
    return StartFailure::of(failure);
  }
  for (Service* service : supervision_.services) service->connect(*this);
  for (Service* service : supervision_.services) service->begin();
  // A knock is not read yet, so an init that was stopped along with this process would never report.
  while (!is_ready(channel_.fd(), POLLIN, 100)) continue_if_stopped(init_);
  const auto first = channel_.receive();
  if (!first) {
    const int status = kill_init();
    // Somebody's signal ends a launch at any stage. Otherwise there is no telling whether the program ran.
    if (!WIFSIGNALED(status)) throw Error("the sandbox's init ended unexpectedly", Error::Cause::system);
    finish(Outcome::from_wait_status(status));
  } else if (first->kind == Message::Kind::failed) {
    reap(std::exchange(init_, 0));
    signals_.restore();
    return first->as_start_failure();
  }
  let_go_of_descriptors();
  return std::nullopt;
}

child::Failure Supervisor::start_init(std::unique_ptr<child::NamespaceHelper> helper) {
  const SandboxPlan& sandbox = plan_.sandbox();
  Channel inits_channel;
  Fd inits_lifeline;
  std::tie(channel_, inits_channel) = Channel::make_pair();
  std::tie(inits_lifeline, lifeline_) = make_pipe();
  if (!sandbox.own_pids) {
    proc_ = open_path("/proc", O_PATH);
    require(prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
  }
  const bool helps = helper && helper->expected() == sandbox.namespaces && !sandbox.mounts.may_depend_on_network();
  // While the init builds the views on another processor, this process clears away what an overlay's last run has left.
  const bool moves_init = sandbox.layout.has_kept_overlays();
  const child::CpuPin pin(helps);
  const auto become_init = [&] {
    if (!pin.release().ok()) kernel::exit_process(kExitRefused);
    if (moves_init) sched_yield();  // so that it can be moved
    channel_ = {};
    lifeline_ = {};
    run_init({sandbox, launch_, signals_, inits_channel, inits_lifeline.get(), proc_.get(), supervision_.title,
              supervision_.services, helper.get(), moves_init});
  };
  long pid = helps ? helper->fork_inside(pin, become_init) : -1;
  if (pid < 0) {
    helper.reset();
    if ((pid = kernel::call(SYS_clone, sandbox.namespaces.flags | SIGCHLD, 0, 0, 0, 0)) == 0) become_init();
  }
  static_cast<void>(pin.release());  // it can work on one processor too
  if (pid < 0) return failure_to_clone(sandbox, pid);
  init_ = static_cast<pid_t>(pid);
  if (moves_init) require(child::move_to_other_cpu(init_));
  if (helper || moves_init) channel_.send({Message::Kind::start});
  return {};
}

// A pipe that the program closes must be closed.
void Supervisor::let_go_of_descriptors() const {
  const auto& services = supervision_.services;
  for (const int fd : plan_.process().invocation.kept_fds) close(fd);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) close(stream);
  const bool may_warn = std::any_of(services.begin(), services.end(), std::mem_fn(&Service::may_warn));
  if (!may_warn || !supervision_.warns_on_standard_error) close(STDERR_FILENO);
  occupy_standard_streams();
}

void Supervisor::deliver(const Service& to, std::string_view payload, std::span<const int> descriptors) const {
  if (outcome_ || init_ == 0) fail("the sandbox has ended");
  // The channel holds some twenty requests. Further callers wait their turn meanwhile, in the listener's queue.
  constexpr int kPatienceInSeconds = 10;
  for (int tenths = 1; !is_ready(channel_.fd(), POLLOUT, 100); ++tenths) {
    if (is_stopped(init_)) fail("the sandbox's init has been stopped, and has too many requests waiting");
    if (tenths == 10 * kPatienceInSeconds)
      fail("the sandbox's init has been busy for {} seconds; try again later", kPatienceInSeconds);
  }
  const auto index = std::ranges::find(supervision_.services, &to) - supervision_.services.begin();
  channel_.send({Message::Kind::deliver, static_cast<int>(index), std::string(payload)}, descriptors);
}

void Supervisor::stop() const {
  continue_if_stopped(init_);
  channel_.send({Message::Kind::stop});
}

Outcome Supervisor::wait() {
  while (!outcome_) wait_for_event();
  return *outcome_;
}

// Returns how many milliseconds the next event may be waited for. To a shell a job that is awake runs, and `fg` would
// not continue its program.
int Supervisor::stop_again_unless_busy() {
  using namespace std::chrono_literals;
  if (!knocked_ || stopped_by_ == 0) return -1;
  if (std::ranges::any_of(supervision_.services, &Service::is_busy) &&
      std::chrono::steady_clock::now() < *knocked_ + 5s)
    return 100;
  report_signals();
  knocked_.reset();
  if (stopped_by_ != 0) stop_likewise();
  return -1;
}

void Supervisor::wait_for_event() {
  const auto& services = supervision_.services;
  const int patience = stop_again_unless_busy();
  std::vector<pollfd> watched{{signals_.fd(), POLLIN, 0}, {channel_.fd(), POLLIN, 0}};
  for (const Service* service : services) watched.push_back({service->fd(), POLLIN, 0});
  poll(watched.data(), watched.size(), patience);
  bool has_served = false;
  for (size_t i = 0; i < services.size(); ++i) {
    // A service before it may have taken what was there, as a grant does with the relay's events.
    if (watched[2 + i].revents == 0 || (std::exchange(has_served, true) && !is_ready(services[i]->fd(), POLLIN)))
      continue;
    (watched[2 + i].revents & POLLIN) != 0 ? services[i]->serve() : services[i]->hang_up();
    if (services[i]->ends_sandbox()) ask_init_to_kill();
  }
  if (watched[0].revents != 0) report_signals();
  if (watched[1].revents == 0) return;
  if (const auto message = channel_.receive()) return handle(*message);
  const int status = kill_init();
  if (!WIFSIGNALED(status)) supervision_.warn("the sandbox's init ended unexpectedly, and the program with it");
  Outcome outcome = WIFSIGNALED(status) ? Outcome::from_wait_status(status) : Outcome{.status = kExitRefused};
  rusage counted{};
  getrusage(RUSAGE_CHILDREN, &counted);
  outcome.usage = Usage::of(counted);
  outcome.usage.wall = std::chrono::ceil<std::chrono::microseconds>(std::chrono::steady_clock::now() - created_);
  finish(outcome);
}

void Supervisor::handle(const Message& message) {
  using enum Message::Kind;
  switch (message.kind) {
    case warning: supervision_.warn(message.payload); break;
    case ping:
      report_signals();
      channel_.send({pong});
      break;
    case stopped:
      stopped_by_ = message.value;
      if (!knocked_) stop_likewise();
      break;
    case continued: stopped_by_ = 0; break;
    case ended:
      if (message.value == 0) {
        // Here it costs nothing, as the kernel is still taking the init's mounts apart.
        channel_ = {};
        lifeline_ = {};
        reap(init_);
      }
      init_ = 0;
      finish(message.as_outcome());
      break;
    default: break;
  }
}

void Supervisor::report_signals() {
  wait_out_group_signals();
  while (const auto got = signals_.next()) {
    const bool is_own = (got->ssi_signo == SIGCHLD && got->ssi_code > 0) || is_wake_up(*got) ||
                        got->ssi_pid == static_cast<uint32_t>(getpid());
    if (is_knock(*got)) {
      knocked_ = std::chrono::steady_clock::now();
      continue_if_stopped(init_);
    }
    if (is_own || is_knock(*got)) continue;
    if (got->ssi_signo == SIGCONT) {
      stopped_by_ = 0;
      knocked_.reset();
    }
    if (is_request_to_kill(*got)) {
      ask_init_to_kill();
      continue;
    }
    wait_out_group_signals();
    channel_.send({Message::Kind::signal, static_cast<int>(got->ssi_signo)});
  }
}

void Supervisor::ask_init_to_kill() const {
  channel_.send({Message::Kind::kill});
  if (init_ > 0) kill(init_, SIGCONT);  // it may have been stopped along with its group
}

void Supervisor::stop_likewise() const {
  if (std::ranges::any_of(supervision_.services, &Service::keeps_supervisor_awake)) return;
  const pid_t foreground = foreground_group();
  // The program may be continued or killed directly, and then nobody else would wake this process.
  wake_when_readable(channel_.fd(), true);
  for (Service* service : supervision_.services) service->pause(true);
  if (!is_ready(channel_.fd(), POLLIN)) take_default_action(stopped_by_);
  for (Service* service : supervision_.services) service->pause(false);
  wake_when_readable(channel_.fd(), false);
  pass_terminal_to(foreground);
}

// Returns its wait status, which is its own if it had ended already. A pid namespace ends with it.
int Supervisor::kill_init() {
  int status = 0;
  kill(init_, SIGKILL);
  waitpid(std::exchange(init_, 0), &status, 0);
  if (plan_.sandbox().own_pids) return status;
  try {
    end_descendants(proc_.get());
  } catch (const Error& error) {
    supervision_.warn(text_of("processes of the sandbox may be left: {}", error.what()));
  }
  return status;
}

void Supervisor::finish(Outcome outcome) {
  // An observer knows better, unless it is the filter for serving that has killed.
  const ProcessPlan& process = plan_.process();
  const bool kernel_kills = !process.observation || (process.serving && !process.serving->manner.observed);
  if (process.confinement.penalty == Penalty::kill && kernel_kills && outcome.signal == SIGSYS)
    outcome.blame(Outcome::End::violation, SIGSYS);
  for (Service* service : supervision_.services) service->finish(outcome);
  reclaim_terminal();
  for (Service* service : supervision_.services) service->conclude(outcome);
  outcome_ = outcome;
}

void occupy_standard_streams() {
  // A new descriptor gets the lowest number that is free.
  for (int stream = 0; stream <= 2; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) make_placeholder().release();
  }
}

}  // namespace sbx::run
