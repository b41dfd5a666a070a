// The features that a launch under a policy may need beside it.
#pragma once

#include "net/relay_service.hpp"
#include "run/service.hpp"

namespace sbx::api {

run::Services services_for(const Policy& policy);

// `report` gets the events of the relay, which `relay` is made to point to if the policy has one.
run::Services services_reporting_to(net::Report report, const Policy& policy, net::RelayService** relay = nullptr);

}  // namespace sbx::api
