// From a box to the policy that its programs run under.
#pragma once

#include "box/store.hpp"
#include "policy/policy.hpp"

namespace sbx::box {

// The directory's real path. It throws for one that no box may have.
std::string grantable(const std::string& directory);

// Why a grant cannot be honoured now, if it cannot.
std::optional<std::string> problem_with_grant(const std::string& path);

enum class Access : uint8_t { read, write, copy_on_write, scratch };

// What the box can do with each path that it was granted, by `box add` or when it was made.
std::map<std::string, Access> grants_of(const Box& box);

// Grants with a problem are left out.
Policy policy_of(const Box& box);

}  // namespace sbx::box
