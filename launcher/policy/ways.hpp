// The ways of starting a sandbox, and the one check that keeps any of them from ignoring a key.
#pragma once

#include <string_view>
#include <vector>

#include "policy/needs.hpp"
#include "policy/policy.hpp"

namespace sbx {

enum class Way : uint8_t {
  command,    // sbx-launch and its boxes
  spawn,      // sbx_spawn
  enter,      // sbx_enter, pledge and unveil
  env,        // the two variables
  container,  // Docker or Podman
  trial,      // a child that is thrown away
};

Needs offers_of(Way way);
Needs needs_of(const Policy& policy);

// The names of the policy's keys that have any of these needs.
std::vector<std::string_view> keys_that_need(const Policy& policy, Needs needs);

// Throws for the first key that needs what the way does not offer, or what is `withheld` from this one start.
// best_effort does not excuse that: it is about what a host lacks.
void require_offered(const Policy& policy, Way way, Needs withheld = {});

}  // namespace sbx
