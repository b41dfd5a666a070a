#include "observe/observer.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <climits>

#include "child/fresh_start.hpp"
#include "run/foreground.hpp"
#include "util/files.hpp"

namespace sbx::observe {
namespace {

void reap_orphans() {
  while (waitpid(-1, nullptr, WNOHANG | __WALL) > 0) continue;
}

// Whoever gave the launcher a pipe waits for its end. sbx's own descriptors are close-on-exec.
void close_inherited_descriptors() {
  child::silence_streams();
  for (const std::string& name : list_directory("/proc/self/fd").value_or(std::vector<std::string>())) {
    const auto fd = static_cast<int>(parse_number(name, INT_MAX).value_or(0));
    if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0) close(fd);
  }
}

}  // namespace

void Observer::prepare(const Policy& policy, Target& target, const run::Warn& warn) {
  if (!may_receive_calls())
    throw Error("cannot observe the program: an enclosing sandbox does not allow it", Error::Cause::unenforceable);
  policy_ = &policy;
  warn_ = warn;
  target.observation = watcher_.observation(policy);
}

bool Observer::open(const Plan& plan) {
  understudy_.reset();
  listener_.reset();
  plan_ = &plan;
  std::tie(own_end_, programs_end_) = make_socket_pair(SOCK_SEQPACKET);
  watcher_.begin(*policy_, plan);
  return true;
}

void Observer::begin() {
  programs_end_ = {};
  receive_listener(plan_->process(), std::exchange(own_end_, {}), listener_);
  if (listener_) understudy_.emplace(*listener_);
}

void Observer::miss(uint64_t calls, std::string_view why) {
  if (calls == 0 || !watcher_.is_thorough()) return;
  if (log_ != nullptr) log_->lose(calls);
  if (!std::exchange(has_missed_calls_, true)) warn_(text_of("some calls went unobserved: {}", why));
}

void Observer::serve() {
  listener_->serve([this](const Notification& notification) {
    try {
      watcher_.see(notification);
    } catch (const Error& error) {  // the program works, and is waiting for its answer
      miss(1, error.what());
    }
  });
}

void Observer::pause(bool on) {
  if (!understudy_) return;
  understudy_->stand_in(on);
  if (!on) miss(listener_->take_unwitnessed(), "they were made while the launcher was stopped");
}

void Observer::finish(run::Outcome& outcome) {
  if (listener_) listener_->blame(outcome);
  reap_orphans();
  if (listener_ && !listener_->has_ended() && watcher_.is_thorough()) {
    if (only_logs_ && leave_to_successor(outcome)) return;
    serve_leftovers();
  }
  // The watcher may take its time over the result.
  understudy_.reset();
  has_ended_ = true;
  run::reclaim_terminal();
  watcher_.finish(outcome.succeeded());
}

bool Observer::leave_to_successor(run::Outcome& outcome) {
  auto [has_left, to_leave] = make_pipe();
  const pid_t pid = fork();
  if (pid == 0) setsid();
  to_leave = {};
  if (pid < 0) return false;
  if (pid > 0) {
    // Once the launcher has ended, its caller may kill what is left of its group.
    read_up_to(has_left.get(), 0, "the observer");
    log_->abandon();
    return true;
  }
  try {
    prctl(PR_SET_NAME, "sbx-observer");
    close_inherited_descriptors();
    while (!has_ended_) {
      pollfd watched[] = {{listener_->fd(), POLLIN, 0}, {log_->fd(), POLLIN, 0}};
      poll(watched, std::size(watched), -1);
      if (watched[0].revents != 0) (watched[0].revents & POLLIN) != 0 ? serve() : hang_up();
      if (watched[1].revents != 0) log_->serve();
    }
    watcher_.finish(outcome.succeeded());
    log_->finish(outcome);
  } catch (...) {  // it must not go on as a second launcher
    kernel::exit_process(kExitRefused);
  }
  kernel::exit_process(0);
}

void Observer::serve_leftovers() {
  const std::optional<uint64_t>& timeout_ms = plan_->sandbox().timeout_ms;
  sigset_t ending;
  sigemptyset(&ending);
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&ending, signal);
  const Fd signals(signalfd(-1, &ending, SFD_CLOEXEC | SFD_NONBLOCK));
  const auto patience = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  for (bool has_told = false; !has_ended_;) {
    pollfd watched[] = {{fd(), POLLIN, 0}, {signals.get(), POLLIN, 0}, {log_ != nullptr ? log_->fd() : -1, POLLIN, 0}};
    poll(watched, std::size(watched), timeout_ms || !has_told ? 100 : -1);
    if (watched[0].revents != 0) (watched[0].revents & POLLIN) != 0 ? serve() : hang_up();
    if (log_ != nullptr && watched[2].revents != 0) log_->serve();
    signalfd_siginfo signal{};
    if (watched[1].revents != 0 && read(signals.get(), &signal, sizeof signal) > 0 && signal.ssi_signo != SIGCHLD)
      return;
    if (watched[1].revents != 0) reap_orphans();
    const auto now = std::chrono::steady_clock::now();
    if (timeout_ms && now > start_ + std::chrono::milliseconds(*timeout_ms)) return;
    if (!has_ended_ && now > patience && !std::exchange(has_told, true))
      warn_("still watching what the program left running; Ctrl-C ends the watch, and it runs on");
  }
}

}  // namespace sbx::observe
