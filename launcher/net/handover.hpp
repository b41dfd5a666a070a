// How the relay gives a connection to sbx-http: a packet with the client's socket, the server's, and a lifeline. Either
// side ends the connection by closing the lifeline.
#pragma once

#include "base/text.hpp"
#include "util/packet.hpp"

namespace sbx::net {

struct Handover {
  std::string host;  // that was dialled
  uint16_t port = 0;
  bool audits = false;
  // The server's socket leads to a proxy that takes only plain requests. It holds their Proxy-Authorization, if any.
  std::optional<std::string> forwards;

  Words words() const {
    return {host, std::to_string(port), forwards ? "1" : "0", forwards.value_or(""), audits ? "1" : "0"};
  }
  static Handover of(const Packet& packet) {
    return {packet.word(0), static_cast<uint16_t>(parse_number(packet.word(1), UINT16_MAX).value_or(0)),
            packet.word(4) == "1", packet.word(2) == "1" ? std::optional(packet.word(3)) : std::nullopt};
  }
};

// Unless its TLS is opened, the relay keeps the connection until one of these comes through the lifeline.
inline constexpr char kPassOn = 'p';
inline constexpr char kTakenOver = 't';
// Later: the client has ended, and the server has all that it sent.
inline constexpr char kFlushed = 'f';

}  // namespace sbx::net
