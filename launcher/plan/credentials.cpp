#include "plan/credentials.hpp"

#include <linux/capability.h>
#include <sched.h>

#include "policy/words.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

bool has_user_namespace(const Namespaces& namespaces) { return (namespaces.flags & CLONE_NEWUSER) != 0; }

}  // namespace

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

void check_right_to_signal(const Account& account, const Host& host, const SandboxPlan& sandbox, Findings& findings) {
  if (!sandbox.is_supervised || account.uid == host.uid || host.has_capability(CAP_KILL)) return;
  const MissingFeature missing{"it runs as another user, and sbx-launch lacks CAP_KILL", "give it that capability"};
  if (sandbox.timeout_ms || !sandbox.sampled.empty()) {
    findings.unenforced.push_back({"end the program at its limit", missing});
  } else {
    findings.warnings.push_back(
        UnenforcedRule{"pass signals to the program, or end what it leaves running", missing}.with_remedy());
  }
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

}  // namespace sbx
