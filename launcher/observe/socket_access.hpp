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

std::optional<SocketAccess> socket_access_of(const Call& call);

// Whether a TCP port is listened on, in the network that a /proc/PID/net shows.
bool has_listener(const std::string& net_directory, uint16_t port);

}  // namespace sbx::observe
