#include "control/guests.hpp"

#include <poll.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/text.hpp"
#include "control/guest_start.hpp"
#include "control/monitor.hpp"
#include "control/protocol.hpp"
#include "util/files.hpp"

namespace sbx::control {

void Guests::prepare(const Policy& policy, Target& /*target*/, const run::Warn& /*warn*/) { policy_ = &policy; }

bool Guests::open(const Plan& plan) {
  plan_ = &plan;
  return are_expected_;
}

void Guests::hand_over(int connection, int order, int observer, bool is_on_terminal) const {
  outside_->deliver(*this, is_on_terminal ? "terminal" : "", std::array{connection, order, observer});
}

Status Guests::begin_inside(const run::Inside& inside) {
  zygote_ = inside.zygote;
  return {};
}

void Guests::receive_inside(std::string_view payload, std::span<Fd> descriptors) {
  Fd& connection = descriptors[0];
  const bool has_monitor = !payload.empty();
  const int observer = descriptors[2].get();  // -EBADF if there is to be none
  try {
    for (const int fd : {connection.get(), descriptors[1].get(), observer == -EBADF ? 0 : observer})
      require(check(fd, "take a further program in"));
    connections_.watch(connection.get(), [] {});
    const pid_t pid = zygote_->start(descriptors[1].get(), observer, [&](run::Zygote::Heritage& heritage) {
      start_guest(*policy_, *plan_, heritage, has_monitor, observer >= 0);
    });
    const Guest& guest = guests_[pid] = {std::move(connection), has_monitor};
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
  if (const auto signal = parse_number(packet->word(1), NSIG - 1); signal && packet->word(0) == kSignalWord)
    send_signal(pid, static_cast<int>(*signal), packet->word(2) == "group");
  if (!packet->words.empty()) return;
  connections_.forget(connection);
  send_signal(pid, SIGKILL, true);
}

void Guests::send_signal(pid_t pid, int signal, bool to_group) const {
  if (guests_.at(pid).has_monitor && signal != SIGKILL) return tell_monitor(pid, signal, to_group);
  // It may not have its own group yet. That group has no parent in its session, so these would not stop it.
  if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) signal = SIGSTOP;
  if (!to_group || kill(-pid, signal) != 0) kill(pid, signal);
}

void Guests::note_child(pid_t pid, int wait_status) {
  const auto guest = guests_.find(pid);
  if (guest == guests_.end()) return;
  if (WIFEXITED(wait_status) || WIFSIGNALED(wait_status)) return see_off(pid, wait_status);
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
  while (!guests_.empty()) {
    const pid_t pid = guests_.begin()->first;
    send_signal(pid, SIGKILL, true);
    int status = 0;
    waitpid(pid, &status, __WALL);
    const bool was_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    if (was_killed) {
      send_packet(
          guests_.at(pid).connection.get(),
          {reply::kWarning, timed_out ? "the sandbox has been stopped, or has timed out" : "the sandbox has ended"});
    }
    see_off(pid, was_killed && timed_out ? W_EXITCODE(kExitTimeout, 0) : status);
  }
}

}  // namespace sbx::control
