#include "net/listeners.hpp"

#include <algorithm>

#include "net/broker.hpp"
#include "util/error.hpp"

namespace sbx::net {
namespace {

constexpr size_t kMostConnections = 4096;
constexpr int kAcceptsInATurn = 64;

}  // namespace

Listeners::Listeners(RelayContext& context, size_t descriptors)
    : context_(context),
      most_listeners_(descriptors / 2),
      most_connections_(std::min(kMostConnections, descriptors / 4)) {}

// All or none: a port that a server inside has taken would get what is meant for the host.
void Listeners::open(const IpAddress& address, const Ports& ports, const std::string& host) {
  std::map<uint16_t, Fd> sockets;
  for (const uint16_t port : ports) {
    if (inside_.contains({address, port})) continue;
    const Fd& socket = sockets[port] = request_listener(context_.broker, {address, port});
    // A kernel may lack IPv6.
    if (!socket.valid() && (address != IpAddress::loopback_v6() || socket.error() == EADDRINUSE))
      fail("cannot relay port {}: {}", port, error_text(socket.error()));
  }
  for (auto& [port, socket] : sockets) adopt(std::move(socket), {address, port}, host);
}

void Listeners::adopt(Fd socket, const Endpoint& endpoint, const std::string& host) {
  if (socket.valid())
    inside_.emplace(endpoint, carry(std::move(socket), {Destination::Kind::undecided, host, endpoint.port}));
}

void Listeners::adopt_published(Fd socket, uint16_t outer, uint16_t inner) {
  if (socket.valid())
    others_.push_back(carry(std::move(socket), {Destination::Kind::sandbox_loopback, std::to_string(outer), inner}));
}

void Listeners::serve(Fd socket, std::function<void(Fd)> take) {
  const Task::Id task = accept_on(socket.get(), std::move(take));
  others_.push_back({{Destination::Kind::undecided}, task, std::move(socket)});
}

void Listeners::close_what_is_refused() {
  const auto cancel_unless = [this](bool stays, const Entry& entry) {
    if (!stays) context_.reactor.cancel(entry.task);
    return !stays;
  };
  const Allowlist& allowlist = context_.allowlist;
  std::erase_if(inside_, [&](const auto& item) {
    const Destination& to = item.second.destination;
    return cancel_unless(allowlist.judge(to.host, to.port).has_value(), item.second);
  });
  std::erase_if(others_,
                [&](const Entry& entry) { return cancel_unless(allowlist.still_allows(entry.destination), entry); });
  context_.reactor.cancel_unwanted();
}

Listeners::Entry Listeners::carry(Fd socket, const Destination& destination) {
  const Task::Id task =
      accept_on(socket.get(), [this, destination](Fd client) { start_connection(std::move(client), destination); });
  return {destination, task, std::move(socket)};
}

// One that is refused goes on as undecided, and is turned away like one whose answer was no.
void Listeners::start_connection(Fd client, Destination destination) {
  if (destination.kind == Destination::Kind::undecided)
    destination.kind = context_.allowlist.judge(destination.host, destination.port).value_or(destination.kind);
  if (context_.connections < most_connections_) {
    context_.reactor.start(std::make_unique<Connection>(context_, std::move(client), std::move(destination)));
    return;
  }
  context_.report(Event::about(Event::Kind::trouble,
                               text_of("the relay has reached its limit of {} connections", most_connections_)));
  reset(client);
}

Task::Id Listeners::accept_on(int socket, std::function<void(Fd)> take) {
  Reactor& reactor = context_.reactor;
  return reactor.on_readable(socket, [&reactor, socket, take = std::move(take)](Task::Id self) {
    for (int taken = 0; taken < kAcceptsInATurn; ++taken) {
      Fd client(kernel::call(SYS_accept4, socket, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (client.error() == EAGAIN) return;
      if (!client.valid()) return reactor.wake_at(self, Clock::now() + std::chrono::milliseconds(100));
      take(std::move(client));
    }
    reactor.wake(self);
  });
}

}  // namespace sbx::net
