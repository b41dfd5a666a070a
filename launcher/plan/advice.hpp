// Warnings about rules that are valid, but do not do what they seem to.
#pragma once

#include <string>
#include <vector>

#include "plan/path_rules.hpp"

namespace sbx {

inline constexpr const char* kLacksStdio = "the promises lack stdio, without which hardly any program runs";

// Rules that grant writing which the promises forbid. A launch reports only those that came from flags.
std::vector<std::string> futile_write_grants(const Policy& policy, const GrantsByPath& granted, bool flags_only);

// All that `check` has to say.
std::vector<std::string> rules_that_cancel(const Policy& policy, const Machine& machine);

}  // namespace sbx
