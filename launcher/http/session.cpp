#include "http/session.hpp"

#include <poll.h>
#include <sys/socket.h>

#include "http/opening.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::http {

using namespace std::chrono_literals;

Session::Session(Surroundings& around, net::Handover handover, std::span<Fd, 3> descriptors)
    : around_(around),
      judge_(around.rules, handover.audits, around.report, std::move(handover.host), handover.port),
      forwards_(std::move(handover.forwards)),
      client_(std::move(descriptors[0])),
      server_(std::move(descriptors[1])),
      lifeline_(std::move(descriptors[2])) {}

// The relay may still have them.
Session::~Session() {
  for (const int fd : {client_.fd(), server_.fd()}) around_.reactor.unwatch(fd);
}

bool Session::advance(Id self) {
  try {
    return work(self);
  } catch (const std::exception& error) {
    return turn_away(error.what());
  }
}

bool Session::work(Id self) {
  constexpr int kStepsInATurn = 32;
  net::Reactor& reactor = around_.reactor;
  if (!std::exchange(is_watched_, true) && !(reactor.watch(client_.fd(), self) && reactor.watch(server_.fd(), self) &&
                                             reactor.watch(lifeline_.get(), self, false)))
    return false;
  if (char byte = 0; recv(lifeline_.get(), &byte, 1, 0) >= 0 || errno != EAGAIN) return false;
  if (!exchange_ && !greet(self)) return false;
  if (!exchange_) return true;

  int steps = 0;
  for (; steps < kStepsInATurn && !exchange_->is_over() && exchange_->step(); ++steps) {
    if (!exchange_->is_in_a_hurry()) deadline_.reset();
  }
  if (client_.refusal()) explain_handshake();
  if (exchange_->is_over()) return false;
  if (exchange_->has_passed_end_on() && !std::exchange(is_flushed_, true))
    write_all(lifeline_.get(), {&net::kFlushed, 1});
  steps == kStepsInATurn ? reactor.wake(self) : exchange_->rest();
  return !is_late(self, exchange_->is_in_a_hurry(), 30s) ||
         (client_.cannot_write() ? false
                                 : turn_away("a TLS handshake or the start of a request took more than 30 seconds"));
}

bool Session::is_late(Id self, bool is_in_a_hurry, std::chrono::milliseconds patience) {
  if (!is_in_a_hurry) {
    deadline_.reset();
    return false;
  }
  const auto now = net::Clock::now();
  if (!deadline_) deadline_ = now + patience;
  if (alarm_ <= now) around_.reactor.wake_at(self, alarm_ = *deadline_);
  return now >= *deadline_;
}

// The bytes are only peeked at, as the relay may be the one to carry them.
bool Session::greet(Id self) {
  static char buffer[kLongestHead];
  const ssize_t length = recv(client_.fd(), buffer, sizeof buffer, MSG_PEEK);
  const bool is_kept = judge_.is_opened() || forwards_;
  // No rule is about this port of the host's loopback, whatever is spoken there.
  if (!is_kept && is_same_host(judge_.host(), "localhost") && !judge_.is_web_port()) return pass_on();
  if (length < 0 && errno == EAGAIN) return !is_kept || !is_ready(server_.fd(), POLLIN) || take_over(false);
  if (length <= 0) return length == 0 && (is_kept ? take_over(false) : pass_on());
  const std::string_view bytes(buffer, static_cast<size_t>(length));
  const Opening opening = opening_of(bytes);
  if (forwards_ && opening != Opening::http && opening != Opening::unknown_yet)
    return turn_away("the proxy allows no tunnel to this port, and takes only plain HTTP");
  if (is_kept || opening == Opening::http) return take_over(opening == Opening::tls);

  // What has not arrived whole may yet name another host.
  bool is_unfinished = opening == Opening::unknown_yet;
  if (opening == Opening::tls) {
    const auto [state, name] = around_.tls.read_hello(bytes);
    if (state == Tls::Hello::State::whole && judge_.accepts_name(name)) return pass_on();
    if (state == Tls::Hello::State::whole)
      return turn_away(text_of("the sandbox refused TLS for {} on a connection to this host",
                               name.empty() ? "no name" : in_quotes(name)));
    is_unfinished = state == Tls::Hello::State::incomplete;
  }
  const bool is_doubtful = judge_.is_web_port() || (is_unfinished && judge_.guards_names());
  if (is_unfinished && !is_late(self, true, is_doubtful || opening == Opening::tls ? 30s : 1s)) return true;
  if (opening == Opening::ssh || !is_doubtful) return pass_on();
  return turn_away(
      "the sandbox refused a connection that is neither TLS nor HTTP, as it cannot tell for which host it is");
}

bool Session::take_over(bool has_tls) {
  if (write_all(lifeline_.get(), {&net::kTakenOver, 1}) != 0) return false;
  if (has_tls) {
    client_.begin_tls(around_.tls.to_client(judge_.host()));
    server_.begin_tls(around_.tls.to_server(judge_.host()));
  }
  deadline_.reset();
  exchange_.emplace(judge_, around_.vault, client_, server_, forwards_);
  return true;
}

bool Session::pass_on() const {
  write_all(lifeline_.get(), {&net::kPassOn, 1});
  return false;
}

bool Session::turn_away(std::string_view why) const {
  judge_.note_bad_connection(why);
  return false;
}

void Session::explain_handshake() const {
  const std::string& why = client_.refusal().value();
  if (why.find("application protocol") != std::string::npos)
    return judge_.note_bad_connection(
        "a client insists on HTTP/2, and a host with secrets or rules is reached only by HTTP/1.1");
  if (why.find("callback failed") != std::string::npos)
    return judge_.note_bad_connection("the sandbox refused TLS for another name on a connection to this host");
  judge_.note_bad_connection(
      text_of("a client broke TLS off ({}); if it pins certificates or has a trust store of its own, make it trust "
              "$SSL_CERT_FILE",
              why));
}

}  // namespace sbx::http
