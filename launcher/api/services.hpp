// The features that a launch under a policy may need beside it.
#pragma once

#include "net/event.hpp"
#include "run/service.hpp"

namespace sbx::api {

run::Services services_for(const Policy& policy);

// `report` gets the relay's events.
run::Services services_reporting_to(net::Report report, const Policy& policy);

}  // namespace sbx::api
