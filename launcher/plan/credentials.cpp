#include "plan/credentials.hpp"

#include <linux/capability.h>
#include <sched.h>
#include <sys/resource.h>

#include "policy/words.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

bool has_user_namespace(const Namespaces& namespaces) { return (namespaces.flags & CLONE_NEWUSER) != 0; }

MissingFeature why_processes_go_uncounted(const Host& host) {
  if (host.uid == 0) return {"the kernel does not count a sandbox that root starts on its own", "use a cgroup"};
  return host.no_namespaces.value_or(
      MissingFeature{"before Linux 5.14 it counts all of the user's processes", "use a cgroup"});
}

}  // namespace

std::optional<int> resource_of(Limit limit) {
  switch (limit) {
    case Limit::timeout: break;
    case Limit::cpu_seconds: return RLIMIT_CPU;
    case Limit::address_space: return RLIMIT_AS;
    case Limit::processes: return RLIMIT_NPROC;
    case Limit::open_files: return RLIMIT_NOFILE;
    case Limit::file_size: return RLIMIT_FSIZE;
  }
  return std::nullopt;
}

bool can_count_processes(const Host& host) {
  return host.uid != 0 && !host.no_namespaces && host.kernel >= std::pair(5, 14);
}

std::optional<Account> account_to_become(const Policy& policy, const Host& host, Findings& findings) {
  if (!policy.uid && !policy.gid) return std::nullopt;
  Account account = policy.uid ? host.machine->find_user(*policy.uid) : Account{host.uid, host.gid};
  if (policy.gid) account.gid = host.machine->find_group(*policy.gid);
  if (host.has_capability(CAP_SETUID) && host.has_capability(CAP_SETGID)) return account;
  const MissingFeature root{"only root can", "start sbx-launch as root"};
  if (policy.uid) findings.unenforced.push_back({"change the uid", root});
  if (policy.gid) findings.unenforced.push_back({"change the gid", root});
  return std::nullopt;
}

uint64_t capabilities_to_keep(const Policy& policy, const Host& host, const Namespaces& namespaces,
                              Findings& findings) {
  // Those of a user namespace count only for what it owns.
  constexpr uint64_t kForNetworks = 1 << CAP_NET_BIND_SERVICE | 1 << CAP_NET_ADMIN | 1 << CAP_NET_RAW;
  const bool owns_network = has_user_namespace(namespaces) && (namespaces.flags & CLONE_NEWNET) != 0;
  const uint64_t kept = policy.capabilities & (host.capabilities | (owns_network ? kForNetworks : 0));
  if (const uint64_t missing = policy.capabilities & ~kept; missing != 0) {
    findings.unenforced.push_back(
        {"keep " + join(capability_names(missing), ", "), {"sbx-launch does not hold that", "start it as root"}});
  }
  return kept;
}

std::vector<ResourceLimit> resource_limits(const Policy& policy, const Host& host, const SandboxPlan& sandbox,
                                           Findings& findings) {
  std::vector<ResourceLimit> limits;
  for (const auto& [limit, amount] : policy.limits) {
    const auto resource = resource_of(limit);
    if (!resource) continue;
    if (limit == Limit::processes && !(can_count_processes(host) && has_user_namespace(sandbox.namespaces))) {
      findings.unenforced.push_back({"limit the processes", why_processes_go_uncounted(host)});
      continue;
    }
    const bool counts_init = limit == Limit::processes && sandbox.is_supervised;
    limits.push_back({*resource, amount + (counts_init ? 1 : 0)});
  }
  return limits;
}

}  // namespace sbx
