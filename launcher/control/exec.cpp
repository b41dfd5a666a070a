#include "control/exec.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"
#include "control/streams.hpp"
#include "control/terminal_link.hpp"
#include "host/local.hpp"
#include "plan/invocation.hpp"
#include "run/signals.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::control {
namespace {

bool is_ignored(int signal) {
  struct sigaction action {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

class Session {
 public:
  Session(Client& sandbox, const run::Warn& warn) : sandbox_(sandbox), warn_(warn) {
    if (!streams_.terminals().empty()) terminal_.emplace(streams_.terminals());
  }

  run::Outcome run(std::vector<std::string> command) {
    Fd programs_end;
    std::tie(order_, programs_end) = make_socket_pair(SOCK_SEQPACKET);
    sandbox_.send({.verb = Request::Verb::exec, .is_marked = terminal_.has_value()},
                  std::exchange(programs_end, {}).get());
    send_pipes(command);
    send_order({streams_.terminals(), variable("TERM").value_or(""), known_working_directory().value_or(""),
                ExecOrder::identity_of("."), std::move(command)});
    streams_.let_go();
    signals_.emplace();
    while (!status_) wait_for_event();
    return finish();
  }

 private:
  // If nobody listens, the reason comes as the answer to the request.
  void send_piece(std::string_view piece, std::span<const int> descriptors) const {
    long result = -EAGAIN;
    while (result == -EAGAIN && is_ready(order_.get(), POLLOUT, -1))
      result = send_packet(order_.get(), {std::string(piece)}, descriptors);
    if (result != -EPIPE && result != -ECONNRESET) require(check(result, "send the command"));
  }

  void send_pipes(std::span<const std::string> command) const {
    for (const int fd : descriptors_named_in(command)) {
      const bool is_callers = this_machine().is_inherited(fd);
      const Fd pipe(is_callers && is_nameless_pipe(fd) ? fd : -1);
      if (is_callers && !pipe.valid()) warn_(text_of("the command does not get /dev/fd/{}, which is not a pipe", fd));
      send_piece("", {&fd, pipe.valid() ? 1U : 0U});
    }
  }

  void send_order(const ExecOrder& order) const {
    int streams[] = {streams_.for_program(0), streams_.for_program(1), streams_.for_program(2)};
    for (const char digit : order.terminals) streams[digit - '0'] = terminal_.value().slave();
    const std::string bytes = order.bytes();
    for (std::string_view rest = bytes; !rest.empty();) {
      const std::string_view piece = rest.substr(0, kLongestPacket - 1);
      send_piece(piece, std::span(streams).first(piece == rest ? 3 : 0));
      rest.remove_prefix(piece.size());
    }
  }

  void wait_for_event() {
    const bool has_terminal = terminal_ && !order_.valid();
    std::vector<pollfd> watched{{order_.get(), POLLIN, 0}, {signals_->fd(), POLLIN, 0}, {sandbox_.fd(), POLLIN, 0}};
    streams_.add_watches(watched);
    if (has_terminal) terminal_->add_watches(watched);
    poll(watched.data(), watched.size(), has_terminal ? TerminalLink::kMillisecondsBetweenLooks : -1);
    if (watched[0].revents != 0) hear_from_program();
    streams_.serve();
    if (has_terminal) terminal_->serve();
    if (watched[1].revents != 0) pass_on_signals();
    if (watched[2].revents != 0) hear_from_init();
  }

  // The socket closes at exec.
  void hear_from_program() {
    while (auto packet = order_.valid() ? receive_packet(order_.get()) : std::nullopt) {
      if (!packet->word(0).empty()) failure_ = packet->word(0);
      if (!packet->word(1).empty() && isatty(STDERR_FILENO) != 0) warn_(packet->word(1));
      if (!packet->descriptors.empty()) master_ = std::move(packet->descriptors[0]);
      if (!packet->words.empty()) continue;
      order_ = {};
      if (terminal_) terminal_->begin(std::move(master_));
    }
  }

  void hear_from_init() {
    const auto packet = sandbox_.next(0);
    if (!packet) return;
    const std::string kind = packet->word(0);
    if (kind == reply::kWarning) last_words_ = packet->word(1);
    if (kind == reply::kStopped) stop_likewise();
    if (kind == reply::kEnded) status_ = static_cast<int>(parse_number(packet->word(1), UINT16_MAX).value_or(SIGKILL));
    if (!packet->words.empty()) return;
    last_words_ = "the sandbox has ended";
    status_ = SIGKILL;
  }

  void send_signal(int signal, bool to_group) const {
    send_packet(sandbox_.fd(), {kSignalWord, std::to_string(signal), to_group ? "group" : "process"});
  }

  void pass_on_signals() {
    while (const auto got = signals_->next()) {
      const auto signal = static_cast<int>(got->ssi_signo);
      if (signal == SIGCHLD || run::is_wake_up(*got) || got->ssi_pid == static_cast<uint32_t>(getpid()) ||
          is_ignored(signal))
        continue;
      if (signal == SIGWINCH && terminal_) {
        terminal_->resize();
        continue;
      }
      const bool is_job_control = signal == SIGCONT || run::is_terminal_stop(signal);
      if (is_job_control) has_asked_to_stop_ = signal != SIGCONT;
      send_signal(signal, is_job_control || got->ssi_code == SI_KERNEL);
    }
  }

  void stop_likewise() {
    const bool was_typed = terminal_ && terminal_->take_typed(VSUSP);
    if (terminal_) terminal_->drain();
    if (terminal_) terminal_->restore();
    // The program may be continued or killed from inside, and then nobody else would wake this process.
    run::wake_when_readable(sandbox_.fd(), true);
    const bool is_by_job_control = std::exchange(has_asked_to_stop_, false) || terminal_;
    if (was_typed) kill(0, SIGTSTP);  // as the terminal would have
    const bool stops = !is_ready(sandbox_.fd(), POLLIN);
    if (stops) run::take_default_action(is_by_job_control ? SIGTSTP : SIGSTOP);
    run::wake_when_readable(sandbox_.fd(), false);
    // Without a shell to continue it, this process has not stopped at all.
    if (stops && is_by_job_control && !is_ready(sandbox_.fd(), POLLIN)) send_signal(SIGCONT, true);
  }

  run::Outcome finish() {
    hear_from_program();
    run::Outcome outcome = run::Outcome::from_wait_status(status_.value());
    if (terminal_) terminal_->drain();
    if (terminal_ && outcome.signal == SIGINT && terminal_->take_typed(VINTR))
      kill(0, SIGINT);  // a script has to end too
    terminal_.reset();
    std::signal(SIGPIPE, SIG_IGN);
    signals_->restore();
    streams_.finish();
    if (!failure_.empty()) throw Error(failure_, Error::Cause::system, outcome.exit_status());
    if (!last_words_.empty()) warn_(last_words_);
    require(check(-streams_.error(), "copy the program's input or write its output"));
    return outcome;
  }

  Client& sandbox_;
  const run::Warn& warn_;
  Streams streams_;
  std::optional<TerminalLink> terminal_;
  std::optional<run::SignalQueue> signals_;
  Fd order_;
  Fd master_;
  std::string failure_;
  std::string last_words_;
  bool has_asked_to_stop_ = false;
  std::optional<int> status_;
};

}  // namespace

run::Outcome run_inside(Client& sandbox, std::vector<std::string> command, const run::Warn& warn) {
  return Session(sandbox, warn).run(std::move(command));
}

}  // namespace sbx::control
