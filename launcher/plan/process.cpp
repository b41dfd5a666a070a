#include "plan/process.hpp"

#include <linux/capability.h>
#include <sched.h>
#include <sys/resource.h>

#include "host/injector.hpp"
#include "policy/words.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

constexpr std::pair<Limit, int> kResources[] = {{Limit::cpu_seconds, RLIMIT_CPU},
                                                {Limit::address_space, RLIMIT_AS},
                                                {Limit::processes, RLIMIT_NPROC},
                                                {Limit::open_files, RLIMIT_NOFILE},
                                                {Limit::file_size, RLIMIT_FSIZE}};

bool has_user_namespace(const Plan& plan) { return (plan.namespaces.flags & CLONE_NEWUSER) != 0; }

MissingFeature why_processes_go_uncounted(const Host& host) {
  if (host.uid == 0) return {"the kernel does not count a sandbox that root starts on its own", "use a cgroup"};
  return host.no_namespaces.value_or(
      MissingFeature{"before Linux 5.14 it counts all of the user's processes", "use a cgroup"});
}

}  // namespace

bool can_count_processes(const Host& host) {
  return host.uid != 0 && !host.no_namespaces && host.kernel >= std::pair(5, 14);
}

void plan_identity(const Policy& policy, const Host& host, Plan& plan) {
  if (!policy.uid && !policy.gid) return;
  Account account = policy.uid ? find_user(*policy.uid) : Account{host.uid, host.gid};
  if (policy.gid) account.gid = find_group(*policy.gid);
  if (host.has_capability(CAP_SETUID) && host.has_capability(CAP_SETGID)) {
    plan.account = account;
  } else {
    plan.shortfalls.push_back(
        {policy.uid ? "change the uid" : "change the gid", {"only root can", "start sbx-launch as root"}});
  }
}

void plan_capabilities(const Policy& policy, const Host& host, Plan& plan) {
  plan.drop_bounding_set = host.has_capability(CAP_SETPCAP);
  // Those of a user namespace count only for what it owns.
  constexpr uint64_t kForNetworks = 1 << CAP_NET_BIND_SERVICE | 1 << CAP_NET_ADMIN | 1 << CAP_NET_RAW;
  const bool owns_network = has_user_namespace(plan) && (plan.namespaces.flags & CLONE_NEWNET) != 0;
  plan.capabilities = policy.capabilities & (host.capabilities | (owns_network ? kForNetworks : 0));
  if (const uint64_t missing = policy.capabilities & ~plan.capabilities; missing != 0) {
    plan.shortfalls.push_back(
        {"keep " + join(capability_names(missing), ", "), {"sbx-launch does not hold that", "start it as root"}});
  }
}

void plan_limits(const Policy& policy, const Host& host, Plan& plan) {
  if (const auto timeout = policy.limits.find(Limit::timeout); timeout != policy.limits.end()) {
    plan.timeout_ms = timeout->second;
    if (!plan.confinement.own_pids && !can_name_descriptors()) {
      plan.shortfalls.push_back({"end the program's children at the timeout", {"there is no /proc", "mount it"}});
    }
  }
  for (const auto& [limit, resource] : kResources) {
    const auto asked = policy.limits.find(limit);
    if (asked == policy.limits.end()) continue;
    if (limit == Limit::processes && !(can_count_processes(host) && has_user_namespace(plan))) {
      plan.shortfalls.push_back({"limit the processes", why_processes_go_uncounted(host)});
      continue;
    }
    const bool counts_keeper = limit == Limit::processes && plan.is_supervised();
    plan.limits.push_back({resource, asked->second + (counts_keeper ? 1 : 0)});
  }
}

}  // namespace sbx
