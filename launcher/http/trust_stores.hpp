// The certificates that this host trusts, wherever its programs look for them.
#pragma once

#include "plan/target.hpp"
#include "policy/policy.hpp"

namespace sbx::http {

// As they are, without the run's own authority. Only sbx-http can add that to the other stores, which are Java's.
Trust find_trust(const Policy& policy, const Environment& environment);

}  // namespace sbx::http
