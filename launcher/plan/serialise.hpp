// What another process of sbx is to start, as bytes. The form is never stored.
#pragma once

#include <string>
#include <string_view>

#include "plan/process_plan.hpp"
#include "policy/policy.hpp"

namespace sbx {

// For the init of a sandbox that runs already.
std::string serialise(const ProcessPlan& plan);

// Throws unless the bytes are exactly one plan, from a build that knows the same system calls.
ProcessPlan deserialise_process_plan(std::string_view bytes);

// For a library's supervisor. A policy file would not do, because it does not say where each rule came from.
std::string serialise(const Policy& policy, const Target& target);
std::pair<Policy, Target> deserialise_order(std::string_view bytes);

}  // namespace sbx
