// The relay's listening sockets. Each connection that arrives is judged by the rules of that moment.
#pragma once

#include "net/connection.hpp"

namespace sbx::net {

class Listeners {
 public:
  // It takes up to half of `descriptors` for listening, and the other half for connections.
  Listeners(RelayContext& context, size_t descriptors);

  // Inside, for the connections to `host`. Those that are open already stay. Throws unless all could be opened.
  void open(const IpAddress& address, const Ports& ports, const std::string& host);
  bool has_room_for(size_t count) const { return inside_.size() + count <= most_listeners_; }

  void adopt(Fd socket, const Endpoint& endpoint, const std::string& host);
  void adopt_published(Fd socket, uint16_t outer, uint16_t inner);
  void serve(Fd socket, std::function<void(Fd)> take);

  // Closes the listeners and the connections that the rules no longer allow.
  void close_what_is_refused();

 private:
  struct Entry {
    Destination destination;
    Task::Id task;
    Fd socket;
  };

  Task::Id accept_on(int socket, std::function<void(Fd)> take);
  Entry carry(Fd socket, const Destination& destination);
  void start_connection(Fd client, Destination destination);

  RelayContext& context_;
  const size_t most_listeners_;
  const size_t most_connections_;
  std::map<Endpoint, Entry> inside_;
  std::vector<Entry> others_;
};

}  // namespace sbx::net
