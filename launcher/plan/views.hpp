// Decides which mounts a policy needs.
#pragma once

#include "plan/path_rules.hpp"
#include "plan/plan.hpp"

namespace sbx {

// The outermost directory above `path` that a promise lets the program change, such as /tmp.
std::optional<std::string> promised_writable_above(std::string_view path, const PathRules& rules,
                                                   const Confinement& confinement);

// The rules that make part of a writable tree read-only.
std::vector<const PathGrant*> narrowing_rules(const PathRules& rules, const Confinement& confinement);
bool narrows(const PathGrant& rule, const PathRules& rules, const Confinement& confinement);

// Completes a layout that has its private views: carries in what is granted, and covers what is hidden or read-only.
void arrange_paths(const PathRules& rules, const ProcessPlan& process, Resolver& resolver, SandboxPlan& sandbox,
                   Findings& findings);

}  // namespace sbx
