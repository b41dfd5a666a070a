// Warnings about secrets and rules for requests that protect less than they seem to.
#pragma once

#include "policy/network.hpp"

namespace sbx {

// If the entry opens a further port of a host that has rules.
std::optional<std::string> way_around_rules(const HostRule& entry, const TrafficRules& traffic);

std::vector<std::string> gaps_in_traffic_rules(const NetworkRules& network, bool has_proxy);

}  // namespace sbx
