#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include "cli/output.hpp"
#include "cli/running.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

using Verb = control::Request::Verb;

// A byte at a time, so that poll knows of all that is left.
std::optional<std::string> read_line() {
  std::string line;
  for (char c = 0; read(STDIN_FILENO, &c, 1) == 1; line += c) {
    if (c == '\n') return line;
  }
  return line.empty() ? std::nullopt : std::optional(line);
}

class Approver {
 public:
  explicit Approver(control::Address sandbox) : sandbox_(std::move(sandbox)) {}

  void run() {
    while (const auto entry = next_question()) {
      const auto allows = ask_user(*entry);
      if (!allows) return;
      const control::Grant grant{control::Grant::Kind::host, *entry};
      try {
        if (*allows) put_request(sandbox_, {Verb::allow, grant});
      } catch (const Error& error) {
        print_error(error.what());
        put_request(sandbox_, {Verb::decline, grant});
      }
      if (!*allows) put_request(sandbox_, {Verb::decline, grant});
    }
  }

 private:
  // Nothing once the sandbox or the input has ended.
  std::optional<std::string> next_question() {
    std::optional<control::Client> client = control::Client::connect(sandbox_);
    if (!client) return std::nullopt;
    client->send({Verb::questions});
    std::optional<Packet> packet = await_packet(client->fd(), 50);
    if (!packet && !std::exchange(has_explained_, true))
      print_line(text_of("waiting until {} dials a host that is not listed; Ctrl-C ends this", sandbox_.name));
    for (; !packet; packet = receive_packet(client->fd())) {
      pollfd watched[] = {{client->fd(), POLLIN, 0}, {ahead_ ? -1 : STDIN_FILENO, POLLIN, 0}};
      poll(watched, std::size(watched), -1);
      if (watched[1].revents != 0 && !(ahead_ = read_line())) return std::nullopt;
      if (is_on_terminal_) ahead_.reset();
    }
    if (packet->word(0) == control::reply::kError) fail("{}", packet->word(1));
    if (packet->words.empty()) print_line(text_of("{} has ended", sandbox_.name));
    return packet->words.empty() ? std::nullopt : std::optional(packet->word(1));
  }

  std::optional<bool> ask_user(const std::string& entry) {
    for (;;) {
      if (is_on_terminal_) tcflush(STDIN_FILENO, TCIFLUSH);  // what was typed blindly is no answer
      print_raw(printable(text_of("{} wants to connect to {}. Allow it? [y/N] ", sandbox_.name, entry)));
      const auto line = ahead_ ? std::exchange(ahead_, std::nullopt) : read_line();
      if (!line || !is_on_terminal_) print_line(line.value_or(""));
      if (!line) return std::nullopt;
      const std::string answer = lower_case(trim(*line));
      if (answer == "y" || answer == "yes") return true;
      if (answer.empty() || answer == "n" || answer == "no") return false;
    }
  }

  const control::Address sandbox_;
  const bool is_on_terminal_ = isatty(STDIN_FILENO) != 0;
  std::optional<std::string> ahead_;  // an answer that has come through a pipe before its question
  bool has_explained_ = false;
};

}  // namespace

int approve_command(const Arguments& arguments) {
  if (!arguments.operands().empty()) fail("approve asks about each host; to name one, use: allow --allow-host HOST");
  control::Address sandbox = chosen_sandbox(arguments).address();
  Approver(std::move(sandbox)).run();
  return 0;
}

}  // namespace sbx::cli
