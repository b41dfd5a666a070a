#pragma once

#include "confine/confinement.hpp"
#include "policy/policy.hpp"

namespace sbx {

// The part of a policy that needs no namespace and no knowledge of the host.
Confinement confinement_of(const Policy& policy);

std::vector<PortGrant> port_grants(const Policy& policy);

}  // namespace sbx
