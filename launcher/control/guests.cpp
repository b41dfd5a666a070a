#include "control/guests.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "base/text.hpp"
#include "control/guest_start.hpp"
#include "control/monitor.hpp"
#include "control/protocol.hpp"
#include "run/signals.hpp"
#include "util/children.hpp"
#include "util/files.hpp"

namespace sbx::control {

void Guests::prepare(const Policy& policy, Target& /*target*/, const run::Warn& /*warn*/) { policy_ = &policy; }

bool Guests::open(const Plan& plan) {
  plan_ = &plan;
  return are_expected_;
}

void Guests::hand_over(int connection, int order, int observer, bool is_on_terminal) const {
  const int descriptors[] = {connection, order, observer};
  outside_->deliver(*this, is_on_terminal ? kOnTerminal : "", std::span(descriptors).first(observer >= 0 ? 3 : 2));
}

Status Guests::begin_inside(const run::Inside& inside) {
  zygote_ = inside.zygote;
  return {};
}

Guests::Newcomer Guests::start_newcomer(bool is_spare) const {
  auto [ours, its] = make_socket_pair(SOCK_SEQPACKET);
  const auto job = [&](run::Zygote::Heritage& heritage) { start_guest(*policy_, *plan_, heritage, is_spare); };
  return {zygote_->start(its.get(), job), std::move(ours)};
}

void Guests::dismiss_spare() {
  if (const pid_t pid = std::exchange(spare_, {}).pid; pid > 0 && kill(pid, SIGKILL) == 0)
    waitpid(pid, nullptr, __WALL);
}

void Guests::receive_inside(std::string_view payload, std::span<Fd> descriptors) {
  Fd& connection = descriptors[0];
  try {
    std::vector<int> passed;
    for (const Fd& fd : descriptors) require(check(passed.emplace_back(fd.get()), "take a further program in"));
    const auto offer = [&](const Newcomer& to) {
      return send_packet(to.socket.get(), {std::string(payload)}, std::span(passed).subspan(1));
    };
    connections_.watch(connection.get(), [] {});  // this can fail, so it comes while no program runs
    if (offer(spare_) < 0) {
      dismiss_spare();
      require(check(offer(spare_ = start_newcomer(false)), "take a further program in"));
    }
    const pid_t pid = std::exchange(spare_, {}).pid;
    const Guest& guest = guests_[pid] = {std::move(connection), payload == kOnTerminal};
    connections_.watch(guest.connection.get(), [this, pid] { obey(pid); });
  } catch (const Error& error) {
    send_packet(connection.get(), {reply::kError, error.what()});
    connections_.forget(connection.get());
  }
}

void Guests::obey(pid_t pid) {
  const int connection = guests_.at(pid).connection.get();
  const auto packet = receive_packet(connection);
  if (!packet) return;
  if (const auto signal = parse_number(packet->word(1), NSIG - 1); signal && packet->word(0) == kSignalWord) {
    guests_.at(pid).signals.insert(static_cast<int>(*signal));
    send_signal(pid, static_cast<int>(*signal), packet->word(2) == "group");
  }
  if (!packet->words.empty()) return;
  connections_.forget(connection);
  send_signal(pid, SIGKILL, true);
}

void Guests::send_signal(pid_t pid, int signal, bool to_group) const {
  if (guests_.at(pid).has_monitor && signal != SIGKILL) return tell_monitor(pid, signal, to_group);
  // It may not have its own group yet. That group has no parent in its session, so these would not stop it.
  if (run::is_terminal_stop(signal)) signal = SIGSTOP;
  if (!to_group || kill(-pid, signal) != 0) kill(pid, signal);
}

void Guests::note_child(pid_t pid, int wait_status) {
  const auto guest = guests_.find(pid);
  const bool has_ended = WIFEXITED(wait_status) || WIFSIGNALED(wait_status);
  if (pid == spare_.pid) has_ended ? void(spare_ = {}) : dismiss_spare();
  if (guest == guests_.end()) return;
  if (has_ended) {
    // `timeout` signals a whole process group, and the caller cannot tell that from a signal for itself.
    if (WIFSIGNALED(wait_status) && guest->second.signals.contains(WTERMSIG(wait_status)))
      kill(-pid, WTERMSIG(wait_status));
    see_off(pid, wait_status);
    sched_yield();  // the caller comes before the spare
    try {
      if (spare_.pid == 0 && !zygote_->is_limited()) spare_ = start_newcomer(true);
    } catch (const Error&) {  // the next exec will meet it again
    }
    return;
  }
  // A program that keeps stopping must leave room for the news of its end.
  const int connection = guest->second.connection.get();
  if (is_ready(connection, POLLOUT))
    send_packet(connection, {WIFSTOPPED(wait_status) ? reply::kStopped : reply::kContinued});
}

void Guests::see_off(pid_t pid, int wait_status) {
  const int connection = guests_.at(pid).connection.get();
  send_packet(connection, {reply::kEnded, std::to_string(wait_status)});
  connections_.forget(connection);
  guests_.erase(pid);
}

void Guests::signal_programs(int signal) {
  for (const auto& [pid, guest] : guests_) send_signal(pid, signal, false);
}

void Guests::end_programs(bool timed_out) {
  dismiss_spare();
  while (!guests_.empty()) {
    const pid_t pid = guests_.begin()->first;
    send_signal(pid, SIGKILL, true);
    // One that another program traces cannot be reaped before its tracer has gone.
    constexpr int kMostMilliseconds = 100;
    is_ready(Fd(kernel::call(SYS_pidfd_open, pid, 0)).get(), POLLIN, kMostMilliseconds);
    int status = SIGKILL;
    waitpid(pid, &status, WNOHANG | __WALL);
    const bool was_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    if (was_killed) {
      send_packet(
          guests_.at(pid).connection.get(),
          {reply::kWarning, timed_out ? "the sandbox was ended by `stop` or by its timeout" : "the sandbox has ended"});
    }
    see_off(pid, was_killed && timed_out ? wait_status_of_exit(kExitTimeout) : status);
  }
}

}  // namespace sbx::control
