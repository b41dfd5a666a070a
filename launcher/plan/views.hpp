// Decides which mounts a policy needs.
#pragma once

#include "plan/path_rules.hpp"
#include "plan/plan.hpp"

namespace sbx {

// The rules that make part of a writable tree read-only.
std::vector<const PathGrant*> narrowing_rules(const PathRules& rules);
bool narrows(const PathGrant& rule, const PathRules& rules);

// Completes a layout that has its private views: carries in what is granted, and covers what is hidden or read-only.
void arrange_paths(PathRules& rules, const ProcessPlan& process, Resolver& resolver, SandboxPlan& sandbox,
                   Findings& findings);

}  // namespace sbx
