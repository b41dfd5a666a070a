// Decides which mounts a policy needs.
#pragma once

#include "plan/path_rules.hpp"
#include "plan/plan.hpp"

namespace sbx {

// The keys of the policy that take a mount namespace whatever the paths are, for messages.
std::vector<std::string> keys_that_need_mounts(const Policy& policy);

// The rules that make part of a writable tree read-only.
std::vector<const PathGrant*> narrowing_rules(const PathRules& rules, const Confinement& confinement);
bool narrows(const PathGrant& rule, const PathRules& rules, const Confinement& confinement);

// Completes a layout that has its private views: carries in what is granted, and covers what is hidden or read-only.
void arrange_paths(const PathRules& rules, Resolver& resolver, Plan& plan);

}  // namespace sbx
