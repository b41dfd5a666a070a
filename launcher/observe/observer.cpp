#include "observe/observer.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <charconv>

#include "confine/stage_two.hpp"
#include "query/verdict.hpp"
#include "run/foreground.hpp"
#include "util/files.hpp"
#include "util/passing.hpp"

namespace sbx::observe {
namespace {

constexpr int kProceed = -1;
constexpr unsigned long kSetListenerFlags = 0x40082104;
constexpr unsigned long kWakeOnSameCpu = 1;

short events_on(int fd) {
  pollfd watched{fd, POLLIN, 0};
  poll(&watched, 1, 0);
  return watched.revents;
}

bool would_survive_sigsys(const Call& call) {
  uint64_t handled = 0;
  for (const char* key : {"SigBlk", "SigIgn", "SigCgt"}) {
    const std::string digits = call.status(key);
    uint64_t mask = ~uint64_t{0};
    std::from_chars(digits.data(), digits.data() + digits.size(), mask, 16);
    handled |= mask;
  }
  return (handled >> (SIGSYS - 1) & 1) != 0;
}

}  // namespace

void Observer::prepare(const Policy& policy, Target& target, const run::Warn& warn) {
  policy_ = &policy;
  warn_ = warn;
  target.observation = watcher_.observation(policy);
}

bool Observer::open(const Plan& plan) {
  const ProcessPlan& process = plan.process();
  plan_ = &plan;
  exact_ = layers_for(process.confinement, process.landlock_abi).selection;
  loading_ = process.layers.selection.facts.has(seccomp::Fact::loading);
  std::tie(own_end_, programs_end_) = make_socket_pair(SOCK_SEQPACKET);
  watcher_.begin(*policy_, plan);
  return true;
}

void Observer::begin() {
  programs_end_ = {};
  if (recv(own_end_.get(), &self_, sizeof self_, 0) == sizeof self_) listener_ = receive_descriptor(own_end_.get());
  own_end_ = {};
  ioctl(listener_.get(), kSetListenerFlags, kWakeOnSameCpu);  // faster, where the kernel has it
}

void Observer::serve() {
  if (const short events = events_on(listener_.get()); (events & POLLIN) == 0) {
    if ((events & POLLHUP) != 0) listener_ = {};
    return;
  }
  seccomp_notif notice{};
  if (ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &notice) != 0) return;  // interrupted meanwhile
  const auto id = kernel::syscall_with_number(kernel::kNativeArch, static_cast<uint32_t>(notice.data.nr));
  Call call{{id.value_or(0)}, static_cast<pid_t>(notice.pid)};
  std::copy_n(notice.data.args, call.arguments.size(), call.arguments.begin());

  int error = id ? answer(call) : ENOSYS;
  if (error == seccomp::kViolation) {
    error = EPERM;
    // While the notice is valid, the thread's id is still that thread's.
    const bool kills = plan_->process().confinement.penalty == Penalty::kill;
    if (kills && ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &notice.id) == 0) kill_for_violation(call);
  }
  seccomp_notif_resp response{notice.id, 0, error == kProceed ? 0 : -error,
                              error == kProceed ? uint32_t{SECCOMP_USER_NOTIF_FLAG_CONTINUE} : 0};
  ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

int Observer::answer(const Call& call) {
  if (call.is("seccomp") && call.arguments[0] == stage_two::kMark) {
    loading_ = false;
    return 0;
  }
  const seccomp::Selection& selection = loading_ ? plan_->process().layers.selection : exact_;
  uint8_t outcome = query::outcome_of(selection, call, self_);
  try {
    watcher_.see({call, outcome, selection, self_, loading_});
  } catch (const Error& error) {  // the program works, and is waiting for its answer
    if (!std::exchange(has_missed_calls_, true)) warn_(text_of("some calls went unobserved: {}", error.what()));
  }

  if (plan_->process().observation->is_unconfined) {
    // Only what is absent under every policy is absent here too, so that the program's fallbacks are what is learnt.
    outcome = query::outcome_of({seccomp::Fact::unlimited}, call, self_) == ENOSYS || call.is("openat2")
                  ? ENOSYS
                  : seccomp::kAllow;
  }
  if (outcome != seccomp::kAllow) return outcome;
  // With a listener of its own, the program could answer for a dead observer.
  return call.is("seccomp") && (call.arguments[1] & SECCOMP_FILTER_FLAG_NEW_LISTENER) != 0 ? EBUSY : kProceed;
}

void Observer::kill_for_violation(const Call& call) {
  const bool survives = would_survive_sigsys(call);
  had_to_kill_ = had_to_kill_ || survives;
  kernel::call(SYS_tgkill, call.process(), call.thread, survives ? SIGKILL : SIGSYS);
}

void Observer::finish(run::Outcome& outcome) {
  serve_leftovers();
  run::reclaim_terminal();
  watcher_.finish(outcome.succeeded());
  if (had_to_kill_ && outcome.signal == SIGKILL) outcome.signal = SIGSYS;
}

// Daemons that the program left cannot open a file once the observer is gone.
void Observer::serve_leftovers() {
  const std::optional<uint64_t>& timeout_ms = plan_->sandbox().timeout_ms;
  sigset_t ending;
  sigemptyset(&ending);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&ending, signal);
  const Fd signals(signalfd(-1, &ending, SFD_CLOEXEC | SFD_NONBLOCK));
  for (bool told = false;; told = true) {
    while (waitpid(-1, nullptr, WNOHANG | __WALL) > 0) continue;
    if (!listener_.valid() || (events_on(listener_.get()) & POLLHUP) != 0) return;
    pollfd watched[] = {{listener_.get(), POLLIN, 0}, {signals.get(), POLLIN, 0}};
    if (!told && poll(watched, 1, 100) <= 0) warn_("still watching what the program left running; Ctrl-C ends that");
    if (timeout_ms && std::chrono::steady_clock::now() > start_ + std::chrono::milliseconds(*timeout_ms)) return;
    poll(watched, std::size(watched), timeout_ms ? 100 : -1);
    signalfd_siginfo signal{};
    if (read(signals.get(), &signal, sizeof signal) > 0 && signal.ssi_signo != SIGCHLD) return;
    serve();
  }
}

}  // namespace sbx::observe
