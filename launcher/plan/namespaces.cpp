#include "plan/namespaces.hpp"

#include <linux/capability.h>
#include <sched.h>

#include "plan/limits.hpp"
#include "plan/network.hpp"
#include "util/format.hpp"

namespace sbx {
namespace {

bool counts_processes(const Policy& policy, const Host& host) {
  return policy.limits.contains(Limit::processes) && can_count_processes(host);
}

}  // namespace

bool can_mount_unaided(const Host& host) {
  return host.has_capability(CAP_SYS_ADMIN) && host.has_capability(CAP_SYS_CHROOT);
}

bool needs_user_namespace(const Policy& policy, const Host& host) {
  const bool own_network = network_isolation(policy, host) == NetworkIsolation::own_namespace;
  return counts_processes(policy, host) || !can_mount_unaided(host) ||
         (own_network && !host.has_capability(CAP_NET_ADMIN));
}

Namespaces namespaces_for(int flags, const Policy& policy, const Host& host) {
  if ((flags == 0 && !counts_processes(policy, host)) || !needs_user_namespace(policy, host)) return {flags};
  return {flags | CLONE_NEWUSER, text_of("{0} {0} 1", host.uid), text_of("{0} {0} 1", host.gid)};
}

}  // namespace sbx
