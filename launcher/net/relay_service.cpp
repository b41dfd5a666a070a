#include "net/relay_service.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net/dns.hpp"
#include "net/relay.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/passing.hpp"

namespace sbx::net {
namespace {

// The supervisor is not confined, so it parses nothing: the query goes back as it came, marked as a failed reply.
void refuse_query(int socket) {
  constexpr unsigned char kIsReply = 0x80;
  unsigned char packet[512] = {};
  sockaddr_storage from{};
  socklen_t from_length = sizeof from;
  const ssize_t length = recvfrom(socket, packet, sizeof packet, 0, reinterpret_cast<sockaddr*>(&from), &from_length);
  if (length <= 0) return;
  packet[2] |= kIsReply;
  packet[3] = static_cast<unsigned char>(DnsCode::failure);
  sendto(socket, packet, static_cast<size_t>(length), 0, reinterpret_cast<sockaddr*>(&from), from_length);
}

}  // namespace

void RelayService::prepare(const Policy& /*policy*/, Target& target, const run::Warn& warn) {
  warn_ = warn;
  is_rehearsal_ = target.purpose == Purpose::rehearsal;
}

bool RelayService::open(const Plan& plan) {
  published_.clear();
  if (!plan.sandbox().relay) return false;
  plan_ = &*plan.sandbox().relay;
  for (const uint16_t port : plan_->publish) {
    for (const IpAddress& address : {IpAddress::loopback_v4(), IpAddress::loopback_v6()}) {
      const Listener& listener =
          published_.emplace_back(Listener{Listener::Kind::localhost, {address, port}, listen_at({address, port})});
      if (!address.is_v4() && listener.socket.error() != EADDRINUSE) continue;
      require(check(listener.socket.get(), "publish", listener.endpoint.text().c_str()));
    }
  }
  if (is_rehearsal_) published_.clear();  // a real launch may want them
  std::tie(inits_end_, relays_end_) = make_socket_pair(SOCK_SEQPACKET);
  return true;
}

Status RelayService::begin_inside(const run::Inside& /*inside*/) {
  relays_end_ = {};
  return open_listeners(*plan_, inits_end_.get());
}

void RelayService::serve_inside() {
  if (!answer_request(*plan_, inits_end_.get())) inits_end_ = {};
}

void RelayService::begin() {
  inits_end_ = {};
  inside_ = listeners_for(*plan_);
  for (Listener& listener : inside_) listener.socket = receive_descriptor(relays_end_.get());
  pending_ = Fd(require(epoll_create1(EPOLL_CLOEXEC), "make an event queue"));
  for (const auto* listeners : {&inside_, &published_}) {
    for (const Listener& listener : *listeners) {
      const int fd = listener.socket.get();
      epoll_event readable{EPOLLIN, {.fd = fd}};
      if (listener.socket.error() == EMFILE) require(check(fd, "listen for the relay"));
      if (fd >= 0) require(epoll_ctl(pending_.get(), EPOLL_CTL_ADD, fd, &readable), "watch a listener");
    }
  }
}

// The program works, so a relay that cannot be had is no reason to end it. The next connection tries again.
void RelayService::start_relay() {
  try {
    auto [control, relays_control] = make_socket_pair(SOCK_SEQPACKET);
    relay_ = require(fork(), "start the relay");
    if (relay_ == 0)
      run_relay({*plan_, std::move(inside_), std::move(published_), relays_end_.get(), relays_control.get()});
    control_ = std::move(control);
  } catch (const Error& error) {
    handle(Event::about(Event::Kind::trouble, text_of("{}; connections fail until it can start", error.what())));
    return turn_away_pending();
  }
  inside_.clear();
  published_.clear();
  pending_ = {};
  relays_end_ = {};
}

// Without a descriptor to spare there is no turning a connection away, and only closing its listener ends its wait.
void RelayService::turn_away_pending() {
  epoll_event ready{};
  if (epoll_wait(pending_.get(), &ready, 1, 0) <= 0) return;
  for (auto* listeners : {&inside_, &published_}) {
    for (Listener& listener : *listeners) {
      if (listener.socket.get() != ready.data.fd) continue;
      if (listener.kind == Listener::Kind::dns_datagrams) return refuse_query(listener.socket.get());
      Fd client(kernel::call(SYS_accept4, listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (client.valid()) return reset(client);
      if (client.error() != EAGAIN && client.error() != ECONNABORTED) listener.socket = {};
    }
  }
}

void RelayService::serve() {
  if (!control_.valid()) return start_relay();
  take_event();
}

std::optional<Event::Kind> RelayService::take_event() {
  Event event;
  if (recv(control_.get(), &event, sizeof event, 0) != sizeof event) {
    reap_relay();
    return std::nullopt;
  }
  event.text[sizeof event.text - 1] = '\0';
  handle(event);
  return event.kind;
}

bool RelayService::has_event(int milliseconds) const {
  pollfd watched{control_.get(), POLLIN, 0};
  return control_.valid() && poll(&watched, 1, milliseconds) > 0;
}

void RelayService::catch_up() {
  constexpr int kMostAtOnce = 1000;
  for (int taken = 0; taken < kMostAtOnce && has_event(0); ++taken) take_event();
}

void RelayService::admit(const Endpoint& endpoint) {
  constexpr int kMostMilliseconds = 1000;
  if (plan_ == nullptr || !plan_->audits || admitted_.contains(endpoint)) return;
  if (pending_.valid()) start_relay();
  catch_up();  // or the answer might find no room
  if (send(control_.get(), &endpoint, sizeof endpoint, MSG_DONTWAIT | MSG_NOSIGNAL) < 0) return;
  admitted_.insert(endpoint);
  while (has_event(kMostMilliseconds) && take_event() != Event::Kind::admitted) continue;
}

void RelayService::reap_relay() {
  control_ = {};  // which also tells a relay that still runs to end
  int status = 0;
  waitpid(relay_, &status, 0);
  if (WIFSIGNALED(status))
    handle(Event::about(Event::Kind::trouble, text_of("the relay was ended by signal {}", WTERMSIG(status))));
}

void RelayService::handle(const Event& event) {
  constexpr size_t kMostWarnings = 20;  // the sandbox chooses how many events there are
  if (report_) report_(event);
  if (event.kind != Event::Kind::trouble && (event.kind != Event::Kind::private_address || plan_->audits)) return;
  const std::string text = event.kind == Event::Kind::trouble
                               ? event.text
                               : text_of("{} leads to {}, which no wildcard reaches; list that name itself to allow it",
                                         event.text, event.endpoint.address.text());
  if (warnings_.size() < kMostWarnings && warnings_.insert(text).second) warn_(text);
}

void RelayService::finish(run::Outcome& /*outcome*/) {
  if (epoll_event ready{}; pending_.valid() && epoll_wait(pending_.get(), &ready, 1, 0) > 0) start_relay();
  pending_ = {};
  shutdown(control_.get(), SHUT_WR);
  while (control_.valid()) serve();
}

}  // namespace sbx::net
