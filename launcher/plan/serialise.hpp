// What another process of sbx is to start, as bytes. The form is never stored.
#pragma once

#include <string>
#include <string_view>

#include "plan/target.hpp"
#include "policy/policy.hpp"

namespace sbx {

// For a library's supervisor. A policy file would not do, because it does not say where each rule came from.
std::string serialise(const Policy& policy, const Target& target);

// Throws unless the bytes are exactly one order, from a build that knows the same system calls.
std::pair<Policy, Target> deserialise_order(std::string_view bytes);

}  // namespace sbx
