#include "net/relay_service.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net/allowlist.hpp"
#include "net/dns.hpp"
#include "net/relay.hpp"
#include "run/signals.hpp"
#include "util/children.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/passing.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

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

void RelayService::prepare(const Policy& policy, Target& target, const run::Warn& warn) {
  is_best_effort_ = policy.best_effort;
  warn_ = warn;
  is_rehearsal_ = target.purpose == Purpose::rehearsal;
}

std::vector<Listener> RelayService::bind_on_host(uint16_t port) const {
  std::vector<Listener> listeners;
  for (const IpAddress& address : {IpAddress::loopback_v4(), IpAddress::loopback_v6()}) {
    const Listener& listener =
        listeners.emplace_back(Listener{Listener::Kind::destination, {address, port}, listen_at({address, port})});
    if (!address.is_v4() && listener.socket.error() != EADDRINUSE) continue;
    require(check(listener.socket.get(), "publish", listener.endpoint.text().c_str()));
  }
  return listeners;
}

bool RelayService::open(const Plan& plan) {
  published_.clear();
  plan_ = plan.sandbox().relay;
  is_planned_ = plan_.has_value();
  if (!is_planned_) {
    if (plan.process().confinement.network == NetworkIsolation::own_namespace) plan_ = {.best_effort = is_best_effort_};
    return plan_.has_value();
  }
  for (const auto& [outer, inner] : plan_->publish)
    std::ranges::move(bind_on_host(outer), std::back_inserter(published_));
  if (is_rehearsal_) published_.clear();  // a real launch may want them
  std::tie(inits_end_, relays_end_) = make_socket_pair(SOCK_SEQPACKET);
  return true;
}

Status RelayService::begin_inside(const run::Inside& /*inside*/) {
  relays_end_ = {};
  return open_listeners(*plan_, inits_end_.get());
}

void RelayService::serve_inside() {
  if (!answer_request(inits_end_.get())) inits_end_ = {};
}

void RelayService::receive_inside(std::string_view /*payload*/, std::span<Fd> descriptors) {
  inits_end_ = std::move(descriptors[0]);
}

void RelayService::begin() {
  if (!is_planned_) return;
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
    if (start_http_ && !http_.valid()) http_ = start_http_();
    auto [control, relays_control] = make_socket_pair(SOCK_SEQPACKET);
    relay_ = require(fork(), "start the relay");
    if (relay_ == 0)
      run_relay(
          {*plan_, std::move(inside_), std::move(published_), relays_end_.get(), relays_control.get(), http_.get()});
    control_ = std::move(control);
  } catch (const Error& error) {
    relay_ = 0;
    handle(Event::about(Event::Kind::trouble, text_of("{}; connections fail until it can start", error.what())));
    return turn_away_pending();
  }
  inside_.clear();
  published_.clear();
  pending_ = {};
  relays_end_ = {};
  http_ = {};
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

std::optional<Event> RelayService::take_event() {
  Event event;
  if (recv(control_.get(), &event, sizeof event, 0) != sizeof event) {
    reap_relay();
    return std::nullopt;
  }
  event.text[sizeof event.text - 1] = '\0';
  handle(event);
  return event;
}

bool RelayService::has_event(int milliseconds) const {
  return control_.valid() && is_ready(control_.get(), POLLIN, milliseconds);
}

void RelayService::catch_up() {
  constexpr int kMostAtOnce = 1000;
  for (int taken = 0; taken < kMostAtOnce && has_event(0); ++taken) take_event();
}

void RelayService::admit(const Endpoint& endpoint) {
  constexpr size_t kMostRemembered = 16384;
  if (endpoint.address.is_unspecified()) return;  // it means the sandbox itself
  if (!plan_ || (!plan_->audits && (!plan_->asks || endpoint.address.is_loopback()))) return;
  if (admitted_.size() == kMostRemembered) admitted_.clear();
  try {
    if (admitted_.insert(endpoint).second) give({.endpoint = endpoint});
  } catch (const Error&) {  // the connection fails, as it would have
  }
}

void RelayService::change(Order::Kind kind, std::string_view subject) {
  Order order{kind};
  subject.copy(order.text, sizeof order.text - 1);
  const std::vector<Listener> sockets =
      kind == Order::Kind::publish ? bind_on_host(parse_publication(subject).first) : std::vector<Listener>();
  if (!is_planned_ && relay_ == 0) {
    Fd inits_end;
    std::tie(inits_end, relays_end_) = make_socket_pair(SOCK_SEQPACKET);
    outside_->deliver(*this, {}, std::array{inits_end.get()});
  }
  give(order, sockets);
  carry_out(order, plan_.value());
  admitted_.clear();
  if (kind == Order::Kind::allow)
    std::erase_if(refused_, [rule = HostRule::parse(subject)](const std::string& entry) {
      const auto parts = split_host_and_port(entry);
      return parts && rule.covers(std::string(parts->host), parts->port.value_or(rule.ports()[0]));
    });
}

void RelayService::give(Order order, std::span<const Listener> sockets) {
  constexpr int kMostMilliseconds = 2000;
  if (relay_ == 0) start_relay();
  if (control_.valid()) run::continue_if_stopped(relay_);
  catch_up();
  order.number = ++orders_;
  if (send(control_.get(), &order, sizeof order, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0) {
    for (const Listener& listener : sockets) send_descriptor(control_.get(), listener.socket.get());
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(kMostMilliseconds);
    while (std::chrono::steady_clock::now() < deadline && has_event(kMostMilliseconds)) {
      const auto event = take_event();
      if (!event || event->kind != Event::Kind::done || event->order != order.number) continue;
      if (event->text[0] != '\0') fail("{}", event->text);
      return;
    }
  }
  if (!control_.valid()) fail("the relay does not run, so no connection passes");
  if (order.kind == Order::Kind::admit) return;
  // Nobody would know which rules it goes by.
  kill(relay_, SIGKILL);
  reap_relay();
  fail("the relay did not answer and has been ended, so no connection passes any more");
}

void RelayService::reap_relay() {
  control_ = {};  // which also tells a relay that still runs to end
  if (const int status = reap(relay_); status >= 0 && WIFSIGNALED(status))
    handle(Event::about(Event::Kind::trouble, text_of("the relay was ended by signal {}", WTERMSIG(status))));
}

void RelayService::handle(const Event& event) {
  constexpr size_t kMostWarnings = 20;  // the sandbox chooses how many events there are
  constexpr size_t kMostRefused = 100;
  for (const Report& report : reports_) report(event);
  if ((event.kind == Event::Kind::refused_name || event.kind == Event::Kind::refused_connection) &&
      refused_.size() < kMostRefused)
    refused_.insert(event.text);
  if ((event.kind == Event::Kind::refused_request || event.kind == Event::Kind::refused_push) &&
      cures_.size() < kMostRefused)
    cures_.insert((event.kind == Event::Kind::refused_push ? "--allow-push " : "--allow-http ") +
                  shell_word(event.text));
  if (event.kind == Event::Kind::bad_request) last_bad_request_ = event.text;
  std::string text;
  if (event.kind == Event::Kind::trouble || event.kind == Event::Kind::bad_connection) text = event.text;
  if (event.kind == Event::Kind::private_address && !plan_->audits)
    text = text_of("{} leads to {}, which no wildcard reaches; list that name itself to allow it", event.text,
                   event.endpoint.address.text());
  if (text.empty()) return;
  if (warnings_.size() < kMostWarnings && warnings_.insert(text).second) warn_(text);
}

void RelayService::name_refusals() const {
  constexpr size_t kMostNamed = 10;
  // Many clients show only the status of an answer.
  if (!last_bad_request_.empty()) warn_(last_bad_request_);
  if (!cures_.empty())
    warn_("the sandbox refused requests; if that is why the program failed, add " + some_of(cures_, kMostNamed));
  std::vector<std::string> hosts;
  std::ranges::transform(refused_, std::back_inserter(hosts), shell_word);
  if (hosts.empty()) return;
  warn_(text_of("the sandbox refused {}; if that is why the program failed, add --allow-host {}",
                some_of(hosts, kMostNamed), hosts.size() == 1 ? hosts[0] : "for each that it needs"));
}

void RelayService::finish(run::Outcome& outcome) {
  if (epoll_event ready{}; pending_.valid() && epoll_wait(pending_.get(), &ready, 1, 0) > 0) start_relay();
  pending_ = {};
  if (control_.valid()) shutdown(control_.get(), SHUT_WR);
  while (control_.valid()) serve();
  if (names_refusals_ && !outcome.succeeded()) name_refusals();
}

}  // namespace sbx::net
