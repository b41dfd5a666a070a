// The features that a launch under a policy may need beside it.
#pragma once

#include "control/control.hpp"
#include "net/relay_service.hpp"
#include "run/service.hpp"

namespace sbx::api {

run::Services services_for(const Policy& policy);

// For a launch that this process supervises, if anybody does.
struct Features {
  // `log` may be null. Unless `is_supervised`, a policy that cannot need a supervisor pays for no control.
  Features(const Policy& policy, bool is_supervised, observe::Recorder* log = nullptr);

  run::Services services;
  net::RelayService* relay = nullptr;
  control::Control* control = nullptr;
};

}  // namespace sbx::api
