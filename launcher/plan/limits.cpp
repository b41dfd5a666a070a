#include "plan/limits.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "host/cgroups.hpp"
#include "util/format.hpp"

namespace sbx {
namespace {

std::optional<int> resource_of(Limit limit) {
  switch (limit) {
    case Limit::cpu_seconds: return RLIMIT_CPU;
    case Limit::address_space: return RLIMIT_AS;
    case Limit::processes: return RLIMIT_NPROC;
    case Limit::open_files: return RLIMIT_NOFILE;
    case Limit::file_size: return RLIMIT_FSIZE;
    case Limit::stack: return RLIMIT_STACK;
    case Limit::timeout:
    case Limit::memory:
    case Limit::cpus:
    case Limit::tmp_size:
    case Limit::kill_after: break;
  }
  return std::nullopt;
}

// Empty if no cgroup can hold it.
std::string_view controller_for(Limit limit) {
  return limit == Limit::memory ? "memory" : limit == Limit::cpus ? "cpu" : limit == Limit::processes ? "pids" : "";
}

std::string why_processes_go_uncounted(const Host& host) {
  if (host.uid == 0) return "the kernel does not count a sandbox that root starts on its own";
  return host.no_namespaces ? host.no_namespaces->cause : "before Linux 5.14 it counts all of the user's processes";
}

void plan_cgroup(const Limits& limits, const Host& host, bool can_sample, SandboxPlan& sandbox, Findings& findings) {
  std::optional<CgroupPlace> place;
  for (const auto& [limit, amount] : limits) {
    const std::string_view controller = controller_for(limit);
    if (controller.empty() || (limit == Limit::processes && can_count_processes(host))) continue;
    if (!place) place = find_cgroup_place(host);
    auto missing = place->lack_of(controller);
    if (!missing) {
      if (!sandbox.cgroup) sandbox.cgroup = CgroupPlan{{}, place->bus, place->mounts};
      sandbox.cgroup->limits[limit] = amount;
      continue;
    }
    if (limit == Limit::processes)
      missing->cause = text_of("{}, and {}", why_processes_go_uncounted(host), missing->cause);
    const bool is_sampled = limit == Limit::memory && can_sample;
    if (is_sampled) sandbox.sampled[limit] = amount;
    findings.unenforced.push_back({text_of("limit the {}", name_of(limit)), *missing,
                                   is_sampled ? "It is held by sampling instead, which can miss a sudden peak" : ""});
  }
}

// No process can be given more than the hard limit of its parent.
void note_hard_limits(const Limits& limits, const Host& host, SandboxPlan& sandbox, Findings& findings) {
  for (const auto& [limit, amount] : limits) {
    const auto resource = resource_of(limit);
    if (!resource) continue;
    const uint64_t hard = host.machine->hard_limit(*resource);
    const uint64_t most = limit == Limit::cpu_seconds ? std::min(hard, UINT64_MAX / 1000) * 1000 : hard;
    if (amount <= most) continue;
    findings.warnings.push_back(text_of("the limit on {} is {}, not {}: that is the caller's hard limit (ulimit -H)",
                                        name_of(limit), hard, limit_text(limit, amount)));
    if (limit == Limit::cpu_seconds) sandbox.cpu_ms = most;
  }
}

bool has_private_directory(const Policy& policy) {
  return policy.private_tmp || policy.private_dev || (policy.home == HomeMode::empty && !policy.persistent_home) ||
         std::ranges::count(policy.overlays, Retention::discard, &OverlayRule::retention) > 0;
}

void plan_sizes(const Policy& policy, const Host& host, SandboxPlan& sandbox, Findings& findings) {
  const auto size = amount_of(policy.limits, Limit::tmp_size);
  if (size && !has_private_directory(policy))
    findings.warnings.emplace_back("tmp_size has no effect, as there is no private directory; add private_tmp");
  if (size && has_private_directory(policy) && host.no_namespaces)
    findings.unenforced.push_back({"limit the tmp_size", *host.no_namespaces});
  // Sampling does not see files.
  sandbox.layout.scratch_size = size ? size : amount_of(sandbox.sampled, Limit::memory);
}

}  // namespace

bool can_count_processes(const Host& host) {
  return host.uid != 0 && !host.no_namespaces && host.kernel >= std::pair(5, 14);
}

void plan_whole_limits(const Policy& policy, const Host& host, const Target& target, SandboxPlan& sandbox,
                       Findings& findings) {
  if (policy.limits.empty() && !target.is_measured) return;
  const bool sees_processes = sandbox.own_pids || host.machine->can_name_descriptors();
  const auto need_proc = [&](const char* rule) {
    if (!sees_processes) findings.unenforced.push_back({rule, {"there is no /proc", "mount it"}});
  };
  if ((sandbox.timeout_ms = amount_of(policy.limits, Limit::timeout)))
    need_proc("end the program's children at the timeout");
  if ((sandbox.is_measured = target.is_measured)) need_proc("measure the program's children");
  sandbox.kill_after_ms = amount_of(policy.limits, Limit::kill_after).value_or(sandbox.kill_after_ms);
  sandbox.cpu_ms = amount_of(policy.limits, Limit::cpu_seconds);
  note_hard_limits(policy.limits, host, sandbox, findings);
  // The kernel counts whole seconds, and does not say whom it has killed.
  if (sandbox.cpu_ms && (*sandbox.cpu_ms % 1000 != 0 || target.is_measured)) {
    need_proc("watch the cpu_seconds closely");
    if (sees_processes) sandbox.sampled[Limit::cpu_seconds] = *sandbox.cpu_ms;
  }
  plan_cgroup(policy.limits, host, sees_processes, sandbox, findings);
  plan_sizes(policy, host, sandbox, findings);
}

void protect_cgroup(const Host& host, const PathRules& rules, const ProcessPlan& process, SandboxPlan& sandbox,
                    Findings& findings) {
  if (!sandbox.cgroup) return;
  const bool has_rules = process.enforces_path_rules() && process.landlock_abi > 0;
  for (const std::string& mount : sandbox.cgroup->mounts) {
    for (auto rule = rules.granted.lower_bound(mount); rule != rules.granted.end() && is_within(rule->first, mount);
         ++rule) {
      if (rule->second.modifies())
        fail("{}: with {} writable, the program could lift its own limits", rule->second.origin.label, rule->first);
    }
    if (has_rules && !permissions_at(rules.granted, mount).has_any(kModifying)) continue;
    if (host.no_namespaces) {
      findings.unenforced.push_back(
          {"keep the program in its cgroup", {host.no_namespaces->cause, "give it path rules"}});
      return;
    }
    const Mount& around = sandbox.layout.enclosing(mount).second;
    if (around.kind == Mount::Kind::host && !around.read_only)
      sandbox.layout.put(mount, {Mount::Kind::host, true, S_IFDIR});
  }
}

std::vector<ResourceLimit> resource_limits(const Policy& policy, const Host& host, const SandboxPlan& sandbox) {
  std::vector<ResourceLimit> limits;
  for (auto [limit, amount] : policy.limits) {
    const auto resource = resource_of(limit);
    if (!resource || (limit == Limit::processes && !can_count_processes(host))) continue;
    if (limit == Limit::processes && sandbox.is_supervised) ++amount;  // the init
    // Behind the sampler it is only a backstop, and its clock must not get there first.
    if (limit == Limit::cpu_seconds)
      amount = ((sandbox.sampled.contains(limit) ? amount + amount / 4 + 100 : amount) + 999) / 1000;
    limits.push_back({*resource, amount});
  }
  return limits;
}

std::optional<std::string_view> holder_of(Limit limit, const Plan& plan) {
  const SandboxPlan& sandbox = plan.sandbox();
  if (sandbox.cgroup && sandbox.cgroup->limits.contains(limit)) return ", by a cgroup";
  if (sandbox.sampled.contains(limit)) return ", by sampling";
  const auto& set = plan.process().limits;
  const bool is_held =
      limit == Limit::timeout || limit == Limit::kill_after ||
      (limit == Limit::tmp_size && !sandbox.mounts.steps.empty()) ||
      std::ranges::any_of(set, [&](const ResourceLimit& one) { return one.resource == resource_of(limit); });
  return is_held ? std::optional("") : std::nullopt;
}

}  // namespace sbx
