// Brings one of two copies of a file that only grows up to the other.
#pragma once

#include <string>
#include <vector>

namespace sbx::changes {

// Appends to `to` what only `from` has at its end, and syncs it. False if neither is the other's beginning. With
// `refuse` they are lines of JSON, and a line that has one of those strings does not count on either side.
bool append_growth(int from, int to, const std::vector<std::string>& refuse, const std::string& name);

}  // namespace sbx::changes
