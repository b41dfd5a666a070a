#include "net/connection.hpp"

#include <poll.h>

#include "net/broker.hpp"
#include "net/connect_request.hpp"
#include "util/format.hpp"

namespace sbx::net {
namespace {

using Kind = Destination::Kind;

constexpr std::chrono::seconds kPatienceWithOthersLeft{2};
constexpr std::chrono::seconds kPatience{30};
constexpr std::chrono::seconds kPatienceWithUser{60};
constexpr size_t kMostWaiting = 256;
constexpr size_t kMostQuestions = 32;

bool goes_through_proxy(const Destination& to, const std::optional<Proxy>& proxy) {
  const auto address = IpAddress::parse(to.host);
  return proxy && to.kind <= Kind::wildcard && !(address && address->is_loopback()) && proxy->serves(to.host, to.port);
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
  if (stage_ == Stage::asking_proxy) stage_ = read_proxy_reply();
  if (stage_ == Stage::pumping) return pump(self);
  if (stage_ == Stage::failed) reset(client_);
  return stage_ != Stage::failed;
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
  context_.report(Event::about(Event::Kind::refused_connection, destination_.entry()));
  return Stage::failed;
}

Connection::Stage Connection::find(Id self) {
  through_proxy_ = goes_through_proxy(destination_, context_.plan.proxy);
  const bool guarded = destination_.kind == Kind::wildcard && !through_proxy_;
  auto found =
      destination_.kind >= Kind::host_loopback
          ? Addresses{IpAddress::loopback_v4(), IpAddress::loopback_v6()}
          : context_.lookups.find(through_proxy_ ? context_.plan.proxy->host : destination_.host, !guarded, self);
  if (!found) return Stage::finding;
  // These very addresses are dialled, so a second answer cannot differ from the one that was checked.
  std::copy_if(found->rbegin(), found->rend(), std::back_inserter(untried_),
               [&](const IpAddress& address) { return !guarded || address.is_public(); });
  if (untried_.empty() && !found->empty()) {
    context_.report(Event::about(Event::Kind::private_address, destination_.host, {found->front(), destination_.port}));
    if (context_.plan.audits) untried_.assign(found->rbegin(), found->rend());
  }
  return context_.reactor.watch(client_.get(), self) ? dial_next(self) : Stage::failed;
}

Connection::Stage Connection::dial_next(Id self) {
  while (!untried_.empty()) {
    const Endpoint to{untried_.back(), through_proxy_ ? context_.plan.proxy->port : destination_.port};
    untried_.pop_back();
    server_ = destination_.kind == Kind::sandbox_loopback ? request_socket(context_.broker, to.address)
                                                          : make_socket(to.address.family());
    const std::string address = to.socket_address();
    const long result = kernel::call(SYS_connect, server_.get(), address.data(), address.size());
    if ((result != 0 && result != -EINPROGRESS) || !context_.reactor.watch(server_.get(), self)) continue;
    deadline_ = Clock::now() + (untried_.empty() ? kPatience : kPatienceWithOthersLeft);
    context_.reactor.wake_at(self, deadline_);
    return Stage::dialling;
  }
  return through_proxy_ ? give_up_on_proxy("cannot be reached") : Stage::failed;
}

Connection::Stage Connection::check_dial(Id self) {
  pollfd state{server_.get(), POLLOUT, 0};
  if (poll(&state, 1, 0) <= 0) return Clock::now() < deadline_ ? Stage::dialling : dial_next(self);
  // A server that answered and hung up at once also shows an error, but has left something to read.
  char byte = 0;
  if ((state.revents & POLLERR) != 0 && recv(server_.get(), &byte, 1, MSG_PEEK) <= 0) return dial_next(self);
  for (const Fd* socket : {&client_, &server_}) tune_for_relaying(socket->get());
  if (!through_proxy_) return begin_pumping();
  context_.reactor.wake_at(self, deadline_ = Clock::now() + kPatience);
  const long result =
      write_all(server_.get(), connect_request(destination_.host, destination_.port, context_.plan.proxy->credentials));
  return result == 0 ? Stage::asking_proxy : give_up_on_proxy("hung up");
}

// The reply is only peeked at until it is whole, so the server's first bytes stay for the pump.
Connection::Stage Connection::read_proxy_reply() {
  char buffer[kLongestProxyReply];
  pollfd state{server_.get(), POLLRDHUP, 0};
  const bool hung_up = poll(&state, 1, 0) > 0;
  const ssize_t length = recv(server_.get(), buffer, sizeof buffer, MSG_PEEK);
  const auto reply = parse_proxy_reply({buffer, static_cast<size_t>(std::max<ssize_t>(length, 0))});
  if (!reply) return hung_up || Clock::now() >= deadline_ ? give_up_on_proxy("gave no answer") : Stage::asking_proxy;
  if (reply->status / 100 != 2)
    return give_up_on_proxy(reply->status == 0 ? "does not speak HTTP" : text_of("answered {}", reply->status));
  return recv(server_.get(), buffer, reply->length, 0) == static_cast<ssize_t>(reply->length) ? begin_pumping()
                                                                                              : Stage::failed;
}

Connection::Stage Connection::begin_pumping() const {
  if (destination_.kind != Kind::sandbox_loopback) {
    const std::string host = destination_.kind == Kind::host_loopback ? "localhost" : destination_.host;
    context_.report(Event::about(Event::Kind::connected, host, {{}, destination_.port}));
  }
  return Stage::pumping;
}

Connection::Stage Connection::give_up_on_proxy(std::string_view reason) const {
  context_.report(Event::about(Event::Kind::trouble, text_of("for {}:{}, the proxy in HTTPS_PROXY {}",
                                                             destination_.host, destination_.port, reason)));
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
