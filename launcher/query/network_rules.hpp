// What a plan's port and host rules make of an address. The promises are not their business.
#pragma once

#include "plan/plan.hpp"
#include "query/questions.hpp"
#include "query/remedy.hpp"

namespace sbx::query {

std::optional<Remedy> obstacle_to_port(const PortQuestion& access, const Policy& policy, const Plan& plan);

// The entry of the allowlist that lets it through, if any.
const HostRule* entry_for(const std::string& host, uint16_t port, const Plan& plan);

}  // namespace sbx::query
