// The relay lives in the host's network. The init, which lives in the sandbox's, makes sockets there for it.
#pragma once

#include <vector>

#include "net/sockets.hpp"
#include "plan/sandbox_plan.hpp"

namespace sbx::net {

// 198.18.0.0/15 is set aside for tests, so no real host has one of these.
inline constexpr uint32_t kFirstSyntheticAddress = 0xc6120001;
inline constexpr unsigned kSyntheticPrefixBits = 15;

inline bool is_synthetic(const IpAddress& address) {
  return address.is_within(IpAddress::from_v4(kFirstSyntheticAddress), kSyntheticPrefixBits);
}

// A listener that exists before the program starts.
struct Listener {
  enum class Kind : uint8_t { dns_datagrams, dns_stream, destination };

  Kind kind;
  Endpoint endpoint;
  Fd socket;  // invalid for ::1 on a kernel without IPv6
};

// In the order in which their sockets are sent.
std::vector<Listener> listeners_for(const RelayPlan& plan);
// Those of an address or of localhost.
std::vector<Listener> listeners_for(const HostRule& rule);

// The init's side. The second returns false once the relay is gone.
Status open_listeners(const RelayPlan& plan, int broker);
bool answer_request(int broker);

// The relay's side.
Fd request_listener(int broker, const Endpoint& endpoint);
Fd request_socket(int broker, const IpAddress& to_reach);

}  // namespace sbx::net
