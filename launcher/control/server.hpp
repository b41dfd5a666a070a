// The supervisor's end of the control socket. It never waits for a client, and hands on only requests that are proven.
#pragma once

#include <map>

#include "control/peer.hpp"
#include "control/protocol.hpp"
#include "util/poller.hpp"

namespace sbx::control {

class Server {
 public:
  // Never reused, so answering a client that has gone is harmless.
  using Id = uint64_t;
  // What it throws is the answer. It gets the descriptors that came after the proof.
  using Handler = std::function<void(Id, const Request&, std::span<Fd>)>;
  // The next packet, if there is one for now. `done` ends the stream.
  using Source = std::function<std::optional<Words>()>;

  Server(Fd listener, Poller& poller, Handler handler)
      : listener_(std::move(listener)), poller_(poller), handler_(std::move(handler)) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  int fd() const { return poller_.fd() >= 0 ? poller_.fd() : listener_.get(); }
  void serve();
  // Whether somebody waits for an answer.
  bool is_busy() const;

  // `done` and `error` close the connection.
  void send(Id id, const Words& words);
  void stream(Id id, Source source);
  void feed_streams();
  bool has(Id id) const { return clients_.contains(id); }
  int socket_of(Id id) const { return clients_.at(id).socket.get(); }
  void close(Id id);

 private:
  struct Client {
    Fd socket;
    std::optional<Peer> unproven;
    Source source;
    std::optional<Words> unsent;
  };

  void accept();
  bool make_room();
  void attend(Id id);
  void feed(Id id);

  Fd listener_;
  Poller& poller_;
  const Handler handler_;
  Id last_id_ = 0;
  std::map<Id, Client> clients_;
};

}  // namespace sbx::control
