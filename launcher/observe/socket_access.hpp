// Where a call means to connect or bind.
#pragma once

#include "confine/confinement.hpp"
#include "observe/call.hpp"
#include "util/ip_address.hpp"

namespace sbx::observe {

struct SocketAccess {
  bool binds = false;
  bool is_tcp = false;
  std::optional<Endpoint> endpoint;
  std::string name;  // of a Unix socket; an abstract one starts with @

  bool is_look_up() const { return endpoint && !binds && endpoint->port == kDnsPort; }
};

inline constexpr auto kSocketCalls = kernel::SyscallSet::of("connect bind");

enum class Protocol : uint8_t { tcp, udp, local, netlink, other };

// Of the socket that a call works on, if it is a call that does.
Protocol protocol_of(const Call& call);

// Whether a call on a routing socket asks for more than each look-up of a name does, which is the addresses.
bool lists_interfaces(const Call& call);

std::optional<SocketAccess> socket_access_of(const Call& call);

// Whether a TCP port of the loopback is listened on, in the network that a /proc/PID/net shows.
bool has_listener(const std::string& net_directory, uint16_t port);
bool has_abstract_socket(const std::string& net_directory, const std::string& name);

}  // namespace sbx::observe
