#include "net/connection.hpp"

#include <poll.h>

#include <array>

#include "net/broker.hpp"
#include "net/connect_request.hpp"
#include "net/handover.hpp"
#include "util/format.hpp"

namespace sbx::net {
namespace {

using Kind = Destination::Kind;

constexpr std::chrono::seconds kPatienceWithOthersLeft{2};
constexpr std::chrono::seconds kPatience{30};
constexpr std::chrono::seconds kPatienceWithUser{60};
constexpr size_t kMostWaiting = 256;
constexpr size_t kMostQuestions = 32;

const Proxy* proxy_for(const Destination& to, const Proxies& proxies) {
  const auto address = IpAddress::parse(to.host);
  return to.kind <= Kind::wildcard && !(address && address->is_loopback()) ? proxies.serving(to.host, to.port)
                                                                           : nullptr;
}

}  // namespace

Connection::Connection(RelayContext& context, Fd client, Destination destination)
    : context_(context), destination_(std::move(destination)), client_(std::move(client)) {
  ++context_.connections;
  ++context_.unflushed;
}

Connection::~Connection() {
  if (stage_ == Stage::waiting) stop_waiting();
  --context_.connections;
  note_flushed();
}

void Connection::note_flushed() {
  if (!std::exchange(flushed_, true)) --context_.unflushed;
}

bool Connection::advance(Id self) {
  if (stage_ == Stage::arriving) stage_ = arrive(self);
  if (stage_ == Stage::waiting) stage_ = wait_for_answer();
  try {
    if (stage_ == Stage::finding) stage_ = find(self);
  } catch (const std::system_error&) {  // no thread for the look-up
    stage_ = Stage::failed;
  }
  if (stage_ == Stage::dialling) stage_ = check_dial(self);
  if (stage_ == Stage::asking_proxy) stage_ = read_proxy_reply(self);
  if (stage_ == Stage::handing_over) stage_ = hand_over(self);
  if (stage_ == Stage::being_checked || stage_ == Stage::handed_over) stage_ = await_verdict(self);
  if (stage_ == Stage::pumping) return pump(self);
  if (stage_ == Stage::failed) reset(client_);
  return stage_ < Stage::failed;
}

Connection::Stage Connection::arrive(Id self) {
  if (destination_.kind != Kind::undecided) return Stage::finding;
  if (!context_.allowlist.judge(destination_.host, destination_.port)) return refuse();
  size_t waiting = 0;
  for (const auto& [entry, count] : context_.waiting) waiting += count;
  const std::string entry = destination_.entry();
  if (waiting == kMostWaiting || (context_.waiting.size() == kMostQuestions && !context_.waiting.contains(entry)))
    return refuse();
  ++context_.waiting[entry];
  context_.report(Event::about(Event::Kind::asking, entry));
  context_.reactor.wake_at(self, deadline_ = Clock::now() + kPatienceWithUser);
  return Stage::waiting;
}

Connection::Stage Connection::wait_for_answer() {
  const auto verdict = context_.allowlist.judge(destination_.host, destination_.port);
  if (verdict == Kind::undecided && Clock::now() < deadline_) return Stage::waiting;
  stop_waiting();
  destination_.kind = verdict.value_or(Kind::undecided);
  return destination_.kind == Kind::undecided ? refuse() : Stage::finding;
}

void Connection::stop_waiting() {
  const auto question = context_.waiting.find(destination_.entry());
  if (--question->second > 0) return;
  context_.report(Event::about(Event::Kind::no_longer_asking, question->first));
  context_.waiting.erase(question);
}

Connection::Stage Connection::refuse() const {
  const bool is_denied = context_.plan.traffic.denial_of(destination_.host, destination_.port) != nullptr;
  context_.report(
      Event::about(is_denied ? Event::Kind::denied_host : Event::Kind::refused_connection, destination_.entry()));
  return Stage::failed;
}

Connection::Stage Connection::find(Id self) {
  proxy_ = proxy_for(destination_, context_.plan.proxies);
  const bool guarded = destination_.kind == Kind::wildcard && proxy_ == nullptr;
  auto found = destination_.kind >= Kind::host_loopback
                   ? Addresses{IpAddress::loopback_v4(), IpAddress::loopback_v6()}
                   : context_.lookups.find(proxy_ != nullptr ? proxy_->host : destination_.host, !guarded, self);
  if (!found) return Stage::finding;
  // These very addresses are dialled, so a second answer cannot differ from the one that was checked.
  std::copy_if(found->rbegin(), found->rend(), std::back_inserter(untried_),
               [&](const IpAddress& address) { return !guarded || address.is_public(); });
  const auto is_denied = [&](const IpAddress& address) {
    return context_.plan.traffic.denial_of(address.text(), destination_.port) != nullptr;
  };
  // The host's loopback has two addresses, and a rule for one must not be passed by dialling the other.
  if (const TrafficRules& traffic = context_.plan.traffic;
      destination_.kind == Kind::host_loopback && !context_.plan.audits) {
    std::erase_if(untried_, [&](const IpAddress& address) {
      return is_denied(address) || (traffic.judges(address.text(), destination_.port) &&
                                    !traffic.judges(destination_.host, destination_.port));
    });
  }
  if (proxy_ == nullptr && destination_.kind <= Kind::wildcard && !context_.plan.audits &&
      std::erase_if(untried_, is_denied) > 0 && untried_.empty()) {
    context_.report(Event::about(Event::Kind::denied_host, destination_.entry()));
    return Stage::failed;
  }
  if (guarded && untried_.empty() && !found->empty()) {
    context_.report(Event::about(Event::Kind::private_address, destination_.host, {found->front(), destination_.port}));
    if (context_.plan.audits) untried_.assign(found->rbegin(), found->rend());
  }
  return context_.reactor.watch(client_.get(), self) ? dial_next(self) : Stage::failed;
}

Connection::Stage Connection::dial_next(Id self) {
  while (!untried_.empty()) {
    const Endpoint to{untried_.back(), proxy_ != nullptr ? proxy_->port : destination_.port};
    untried_.pop_back();
    dialled_ = to.address;
    server_ = destination_.kind == Kind::sandbox_loopback ? request_socket(context_.broker, to.address)
                                                          : make_socket(to.address.family());
    const std::string address = to.socket_address();
    const long result = kernel::call(SYS_connect, server_.get(), address.data(), address.size());
    if ((result != 0 && result != -EINPROGRESS) || !context_.reactor.watch(server_.get(), self)) continue;
    deadline_ = Clock::now() + (untried_.empty() ? kPatience : kPatienceWithOthersLeft);
    context_.reactor.wake_at(self, deadline_);
    return Stage::dialling;
  }
  return proxy_ != nullptr ? give_up_on_proxy("cannot be reached") : Stage::failed;
}

Connection::Stage Connection::check_dial(Id self) {
  pollfd state{server_.get(), POLLOUT, 0};
  if (poll(&state, 1, 0) <= 0) return Clock::now() < deadline_ ? Stage::dialling : dial_next(self);
  // A server that answered and hung up at once also shows an error, but has left something to read.
  char byte = 0;
  if ((state.revents & POLLERR) != 0 && recv(server_.get(), &byte, 1, MSG_PEEK) <= 0) return dial_next(self);
  for (const Fd* socket : {&client_, &server_}) tune_for_relaying(socket->get());
  if (proxy_ == nullptr || forwards_) return begin_carrying();
  context_.reactor.wake_at(self, deadline_ = Clock::now() + kPatience);
  const long result =
      write_all(server_.get(), connect_request(destination_.host, destination_.port, proxy_->credentials));
  return result == 0 ? Stage::asking_proxy : give_up_on_proxy("hung up");
}

// The reply is only peeked at until it is whole, so the server's first bytes stay for the pump.
Connection::Stage Connection::read_proxy_reply(Id self) {
  char buffer[kLongestProxyReply];
  pollfd state{server_.get(), POLLRDHUP, 0};
  const bool hung_up = poll(&state, 1, 0) > 0;
  const ssize_t length = recv(server_.get(), buffer, sizeof buffer, MSG_PEEK);
  const auto reply = parse_proxy_reply({buffer, static_cast<size_t>(std::max<ssize_t>(length, 0))});
  if (!reply) return hung_up || Clock::now() >= deadline_ ? give_up_on_proxy("gave no answer") : Stage::asking_proxy;
  // Many allow tunnels only to port 443.
  if (reply->status >= 400 && reply->status < 407 && destination_.port != 443 && context_.http >= 0) {
    forwards_ = true;
    untried_ = {dialled_};
    return dial_next(self);
  }
  if (reply->status / 100 != 2)
    return give_up_on_proxy(reply->status == 0 ? "does not speak HTTP" : text_of("answered {}", reply->status));
  return recv(server_.get(), buffer, reply->length, 0) == static_cast<ssize_t>(reply->length) ? begin_carrying()
                                                                                              : Stage::failed;
}

Connection::Stage Connection::begin_carrying() const {
  if (destination_.kind != Kind::sandbox_loopback) {
    const std::string host = destination_.kind == Kind::host_loopback ? "localhost" : destination_.host;
    context_.report(Event::about(Event::Kind::connected, host, {{}, destination_.port}));
  }
  const RelayPlan& plan = context_.plan;
  if (destination_.kind == Kind::sandbox_loopback) return Stage::pumping;
  const bool is_checked = !plan.traffic.empty() && !plan.audits && context_.http >= 0;
  return forwards_ || is_checked || plan.traffic.opens(destination_.host, destination_.port) ? Stage::handing_over
                                                                                             : Stage::pumping;
}

Connection::Stage Connection::hand_over(Id self) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0) return Stage::failed;
  lifeline_ = Fd(ends[0]);
  const Fd its_end(ends[1]);
  Handover handover{destination_.host, destination_.port, context_.plan.audits};
  if (forwards_) handover.forwards = proxy_->credentials ? basic_credentials(*proxy_->credentials) : "";
  const long result =
      send_packet(context_.http, handover.words(), std::array{client_.get(), server_.get(), its_end.get()});
  if (result == -EAGAIN || result == -ETOOMANYREFS) {
    context_.reactor.wake_at(self, Clock::now() + std::chrono::milliseconds(5));
    return Stage::handing_over;
  }
  return result >= 0 && context_.reactor.watch(lifeline_.get(), self, false) ? Stage::being_checked : Stage::failed;
}

Connection::Stage Connection::await_verdict(Id self) {
  char verdict = 0;
  const ssize_t length = recv(lifeline_.get(), &verdict, 1, 0);
  if (length == 0 || (length < 0 && errno != EAGAIN)) return stage_ == Stage::handed_over ? Stage::over : Stage::failed;
  const bool is_opened = forwards_ || context_.plan.traffic.opens(destination_.host, destination_.port);
  if (verdict == kPassOn && !is_opened && stage_ == Stage::being_checked) {
    lifeline_ = {};
    return Stage::pumping;
  }
  if (verdict == kFlushed) note_flushed();
  if (verdict != 0) {
    for (Fd* socket : {&client_, &server_}) context_.reactor.unwatch(std::exchange(*socket, {}).get());
    context_.reactor.wake(self);
    return Stage::handed_over;
  }
  // Some servers speak first.
  if (stage_ == Stage::being_checked && !is_opened &&
      to_client_.run(server_.get(), client_.get(), context_.spares) == Pump::State::has_more)
    context_.reactor.wake(self);
  return stage_;
}

Connection::Stage Connection::give_up_on_proxy(std::string_view reason) const {
  context_.report(Event::about(Event::Kind::trouble,
                               text_of("for {}:{}, the proxy {}", destination_.host, destination_.port, reason)));
  return Stage::failed;
}

bool Connection::pump(Id self) {
  using State = Pump::State;
  const State up = to_server_.run(client_.get(), server_.get(), context_.spares);
  const State down = to_client_.run(server_.get(), client_.get(), context_.spares);
  if ((destination_.kind == Kind::sandbox_loopback ? to_client_ : to_server_).is_over()) note_flushed();
  if (up == State::has_more || down == State::has_more) context_.reactor.wake(self);
  // A side that failed has had all its bytes read by now. The other gets them, and then the failure.
  if (up == State::source_failed || down == State::source_failed) {
    const int survivor = (up == State::source_failed ? server_ : client_).get();
    context_.reactor.wake_at(self, Clock::now() + std::chrono::milliseconds(20));
    return up != down && has_unsent_bytes(survivor) && !has_failed(survivor) &&
           std::max(up, down) != State::sink_failed;
  }
  // After its end, nothing reads a socket, so nothing else would notice that its peer is gone.
  if ((up == State::ended && has_failed(client_.get())) || (down == State::ended && has_failed(server_.get())))
    return false;
  return !to_server_.is_over() || !to_client_.is_over();
}

}  // namespace sbx::net
