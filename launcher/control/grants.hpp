// Whether a host or a port can be granted to a running sandbox or taken from it, and how to make a grant last.
#pragma once

#include "control/protocol.hpp"
#include "net/relay_service.hpp"

namespace sbx::control {

struct NetworkChange {
  bool is_needed = true;
  std::string warning;
};

// `relay` may be null. Throws if the change cannot be made.
NetworkChange change_network(const Request& request, const Policy& policy, const Plan& plan, net::RelayService* relay);

// What the user has to type.
std::string how_to_keep(const Grant& grant, const Policy& policy);

}  // namespace sbx::control
