#include "supervise/supervisor.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spawn/failure.hpp"
#include "supervise/descendants.hpp"
#include "supervise/foreground.hpp"
#include "supervise/keeper.hpp"
#include "supervise/protocol.hpp"
#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx::supervise {
namespace {

using child::Failure;
using Kind = Message::Kind;

bool is_readable(int fd) {
  pollfd watched{fd, POLLIN, 0};
  return poll(&watched, 1, 0) > 0;
}

class Supervisor {
 public:
  Supervisor(const Plan& plan, const Supervision& supervision)
      : plan_(plan), supervision_(supervision), launch_(plan) {}

  Ending run() {
    if (const Failure failure = start_keeper()) return give_up(failure);
    for (Attendant* attendant : supervision_.attendants) attendant->begin();
    const auto first = receive_message(socket_.get());
    if (first && first->kind == Kind::failed) {
      waitpid(keeper_, nullptr, 0);
      return give_up(first->failure);
    }
    if (!first) return lose_keeper();
    if (supervision_.on_start) supervision_.on_start();
    for (const int fd : plan_.invocation.kept_fds) close(fd);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) close(stream);
    if (!supervision_.has_more_to_say) close(STDERR_FILENO);
    occupy_standard_streams();

    std::optional<Ending> ending;
    while (!ending) ending = wait_for_event();
    for (Attendant* attendant : supervision_.attendants) attendant->finish();
    reclaim_terminal();
    return *ending;
  }

 private:
  Failure start_keeper() {
    Fd keepers_socket;
    Fd keepers_lifeline;
    std::tie(socket_, keepers_socket) = make_socket_pair(SOCK_SEQPACKET);
    std::tie(keepers_lifeline, lifeline_) = make_pipe();
    if (!plan_.confinement.own_pids) {
      proc_ = open_path("/proc", O_PATH);
      require(prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
    }
    const int namespaces = plan_.namespaces.flags & ~launch_.deferrable_namespaces();
    const long pid = kernel::call(SYS_clone, namespaces | SIGCHLD, 0, 0, 0, 0);
    if (pid == 0) {
      socket_ = {};
      lifeline_ = {};
      run_keeper({plan_, launch_, signals_, keepers_socket.get(), keepers_lifeline.get(), proc_.get(),
                  supervision_.held, supervision_.title, supervision_.attendants});
    }
    keeper_ = static_cast<pid_t>(pid);
    return failure_to_clone(plan_, pid);
  }

  Ending give_up(const Failure& failure) const {
    signals_.restore();
    return {failure};
  }

  std::optional<Ending> wait_for_event() {
    const auto& attendants = supervision_.attendants;
    std::vector<pollfd> watched{{signals_.fd(), POLLIN, 0}, {socket_.get(), POLLIN, 0}};
    for (const Attendant* attendant : attendants) watched.push_back({attendant->fd(), POLLIN, 0});
    poll(watched.data(), watched.size(), -1);
    for (size_t i = 0; i < attendants.size(); ++i) {
      if (watched[2 + i].revents != 0) attendants[i]->serve();
    }
    if (watched[0].revents != 0) report_signals();
    if (watched[1].revents == 0) return std::nullopt;
    const auto message = receive_message(socket_.get());
    return message ? handle(*message) : lose_keeper();
  }

  std::optional<Ending> handle(const Message& message) {
    switch (message.kind) {
      case Kind::ping:
        report_signals();
        send_message(socket_.get(), {Kind::pong});
        return std::nullopt;
      case Kind::stopped: stop_likewise(message.value); return std::nullopt;
      case Kind::ended:
      case Kind::timed_out: waitpid(keeper_, nullptr, 0); [[fallthrough]];
      case Kind::ended_leaving_daemons: return Ending{{}, message.value, message.kind == Kind::timed_out};
      default: return std::nullopt;
    }
  }

  void report_signals() const {
    wait_out_group_signals();
    while (const auto signal = signals_.next()) {
      const bool is_own = (signal->ssi_signo == SIGCHLD && signal->ssi_code > 0) || is_wake_up(*signal) ||
                          signal->ssi_pid == static_cast<uint32_t>(getpid());
      if (is_own) continue;
      wait_out_group_signals();
      send_message(socket_.get(), {Kind::signal, static_cast<int>(signal->ssi_signo)});
    }
  }

  // The kernel signals a group's members one by one, under a lock that this harmless call has to wait for.
  static void wait_out_group_signals() { setpgid(0, getpgrp()); }

  void stop_likewise(int signal) const {
    const pid_t foreground = foreground_group();
    // The program may be continued or killed directly, and then nobody else would wake this process.
    wake_when_readable(socket_.get(), true);
    if (!is_readable(socket_.get())) suffer(signal);
    wake_when_readable(socket_.get(), false);
    pass_terminal_to(foreground);
  }

  // Somebody killed it. With a pid namespace, that took the rest along.
  Ending lose_keeper() const {
    int status = 0;
    waitpid(keeper_, &status, 0);
    if (!plan_.confinement.own_pids) end_descendants(proc_.get());
    return {{}, WIFSIGNALED(status) ? status : W_EXITCODE(kExitRefused, 0)};
  }

  const Plan& plan_;
  const Supervision& supervision_;
  child::Launch launch_;
  SignalQueue signals_;
  Fd socket_;
  Fd lifeline_;
  Fd proc_;
  pid_t keeper_ = 0;
};

}  // namespace

Ending run_supervised(const Plan& plan, const Supervision& supervision) { return Supervisor(plan, supervision).run(); }

void end_likewise(const Ending& ending) {
  if (ending.timed_out) kernel::exit_process(kExitTimeout);
  if (WIFEXITED(ending.wait_status)) kernel::exit_process(WEXITSTATUS(ending.wait_status));
  prctl(PR_SET_DUMPABLE, 0);  // a core of the supervisor could replace the program's
  suffer(WTERMSIG(ending.wait_status));
  kernel::exit_process(128 + WTERMSIG(ending.wait_status));
}

void occupy_standard_streams() {
  for (Fd filler; (filler = open_path("/", O_PATH)).valid() && filler.get() <= STDERR_FILENO;) filler.release();
}

}  // namespace sbx::supervise
