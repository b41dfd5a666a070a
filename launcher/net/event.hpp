// What the relay and the supervisor tell each other.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "util/ip_address.hpp"

namespace sbx::net {

struct Event {
  enum class Kind : uint8_t {
    refused_name,
    refused_connection,
    denied_host,       // by network.deny
    refused_request,   // `text` is the rule that would allow it
    refused_push,      // likewise
    bad_request,       // `text` is a host, a colon, a space and a sentence; the client has been told
    bad_connection,    // likewise, but it could not be
    request,           // `text` is METHOD HOST/PATH, and the endpoint's port the status
    stale_secret,      // `text` is its name; the answer is a packet with that and the value
    asking,            // a connection waits for an answer; `text` is the entry that would allow it
    no_longer_asking,  // the last one has stopped waiting
    assigned_address,  // `endpoint` stands for the name from now on
    private_address,   // a wildcard's name led there
    connected,
    done,     // with an order; `text` says why it could not be carried out
    nothing,  // it only carries the count
    trouble,  // `text` is a sentence
  };

  Kind kind = Kind::trouble;
  Endpoint endpoint;
  char text[384] = {};
  uint32_t lost = 0;  // events that could not be sent since the last one
  uint32_t order = 0;

  static Event about(Kind kind, std::string_view subject, const Endpoint& endpoint = {}) {
    Event event{kind, endpoint};
    subject.copy(event.text, sizeof event.text - 1);
    return event;
  }
};

struct Order {
  enum class Kind : uint8_t {
    admit,  // listen at `endpoint`
    // `text` is an entry of the allowlist.
    allow,
    revoke,
    decline,
    // `text` is HOST_PORT:PORT. The listeners for IPv4 and IPv6 follow the first.
    publish,
    unpublish,
  };

  Kind kind = Kind::admit;
  Endpoint endpoint;
  char text[384] = {};
  uint32_t number = 0;
};

using Report = std::function<void(const Event&)>;

}  // namespace sbx::net
