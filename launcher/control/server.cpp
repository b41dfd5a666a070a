#include "control/server.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx::control {
namespace {

constexpr size_t kMostClients = 128;

bool is_last(const Words& words) { return words.at(0) == reply::kDone || words[0] == reply::kError; }

}  // namespace

Server::~Server() {
  poller_.forget(listener_.get());
  while (!clients_.empty()) close(clients_.begin()->first);
}

void Server::serve() {
  if (poller_.fd() < 0) poller_.watch(listener_.get(), [this] { accept(); });
  poller_.serve();
}

bool Server::is_busy() const {
  return is_ready(listener_.get(), POLLIN) ||
         std::ranges::any_of(clients_, [](const auto& entry) { return !entry.second.source || entry.second.unsent; });
}

// The one that has been silent for longest goes.
bool Server::make_room() {
  const auto silent =
      std::ranges::find_if(clients_, [](const auto& entry) { return entry.second.unproven.has_value(); });
  if (silent == clients_.end()) return false;
  close(silent->first);
  return true;
}

void Server::accept() {
  Fd socket(kernel::call(SYS_accept4, listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!socket.valid()) {
    if (socket.error() != EAGAIN && socket.error() != ECONNABORTED && !make_room())
      require(check(socket.get(), "accept a control connection"));
    return;
  }
  try {
    Peer peer(socket.get());
    if (clients_.size() == kMostClients && !make_room()) fail("the sandbox has {} clients already", kMostClients);
    peer.greet(socket.get(), listener_.get());
    const Id id = ++last_id_;
    poller_.watch(socket.get(), [this, id] { attend(id); });
    clients_[id] = {std::move(socket), std::move(peer)};
  } catch (const Error& error) {
    send_packet(socket.get(), {reply::kError, error.what()});
  }
}

void Server::attend(Id id) {
  Client& client = clients_.at(id);
  std::optional<Packet> packet = receive_packet(client.socket.get());
  if (!packet) return feed(id);
  if (packet->words.empty() || !client.unproven) return close(id);
  try {
    std::exchange(client.unproven, std::nullopt)->verify(*packet, listener_.get());
    handler_(id, Request::parse(std::span(packet->words).subspan(1)), std::span(packet->descriptors).subspan(1));
  } catch (const Error& error) {
    send(id, {reply::kError, error.what()});
  }
}

void Server::send(Id id, const Words& words) {
  const auto client = clients_.find(id);
  if (client == clients_.end()) return;
  if (send_packet(client->second.socket.get(), words) < 0 || is_last(words)) close(id);
}

void Server::stream(Id id, Source source) {
  clients_.at(id).source = std::move(source);
  feed(id);
}

void Server::feed_streams() {
  for (auto next = clients_.begin(); next != clients_.end();) feed((next++)->first);
}

// A slow reader only falls behind.
void Server::feed(Id id) {
  Client& client = clients_.at(id);
  const bool was_behind = client.unsent.has_value();
  while (client.source && (client.unsent || (client.unsent = client.source()))) {
    const long result = send_packet(client.socket.get(), *client.unsent);
    if (result == -EAGAIN) break;
    if ((result < 0 && result != -EMSGSIZE) || is_last(*client.unsent)) return close(id);
    client.unsent.reset();
  }
  if (was_behind != client.unsent.has_value())
    poller_.watch(
        client.socket.get(), [this, id] { attend(id); }, !was_behind);
}

void Server::close(Id id) {
  const auto client = clients_.find(id);
  if (client == clients_.end()) return;
  poller_.forget(client->second.socket.get());
  clients_.erase(client);
}

}  // namespace sbx::control
