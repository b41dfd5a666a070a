// Which mechanism holds each limit.
#pragma once

#include "plan/path_rules.hpp"

namespace sbx {

// Whether RLIMIT_NPROC would count the sandbox alone, once that has a user namespace.
bool can_count_processes(const Host& host);

// Those that the init, a cgroup or a mount holds. It has to be known whether there is a pid namespace.
void plan_whole_limits(const Policy& policy, const Host& host, const Target& target, SandboxPlan& sandbox,
                       Findings& findings);

// The cgroup's files belong to the program's own user, so a rule or a mount has to stand in the way.
void protect_cgroup(const Host& host, const PathRules& rules, const ProcessPlan& process, SandboxPlan& sandbox,
                    Findings& findings);

// Those that each process has for itself, once the rest is planned.
std::vector<ResourceLimit> resource_limits(const Policy& policy, const Host& host, const SandboxPlan& sandbox);

// How the plan holds a limit, as words that can follow it. Nothing if it does not.
std::optional<std::string_view> holder_of(Limit limit, const Plan& plan);

}  // namespace sbx
