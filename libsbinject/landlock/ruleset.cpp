#include "landlock/ruleset.hpp"

namespace sbx::landlock {
namespace {

constexpr int kQueryVersion = 1;
constexpr int kPathRule = 1;
constexpr int kPortRule = 2;
constexpr int kSyncThreads = 8;

struct __attribute__((packed)) PathRule {
  uint64_t rights;
  int32_t fd;
};

struct PortRule {
  uint64_t rights;
  uint64_t port;
};

}  // namespace

int query_abi() {
  const long abi = kernel::call(SYS_landlock_create_ruleset, nullptr, 0, kQueryVersion);
  return abi > kNewestAbi ? kNewestAbi : static_cast<int>(abi);
}

Status Ruleset::create(Access handled) {
  fd_ = Fd(kernel::call(SYS_landlock_create_ruleset, &handled, sizeof handled, 0));
  SBX_TRY(check(fd_.get(), "create a Landlock ruleset"));
  handled_ = handled;
  return {};
}

long Ruleset::allow_beneath(int fd, uint64_t rights) const {
  const PathRule rule{rights & handled_.fs, fd};
  return rule.rights == 0 ? 0 : kernel::call(SYS_landlock_add_rule, fd_.get(), kPathRule, &rule, 0);
}

Status Ruleset::allow_port(uint16_t port, uint64_t rights) const {
  const PortRule rule{rights & handled_.net, port};
  if (rule.rights == 0) return {};
  return check(kernel::call(SYS_landlock_add_rule, fd_.get(), kPortRule, &rule, 0), "add a Landlock port rule");
}

Status enforce(int ruleset, bool all_threads) {
  const long result = kernel::call(SYS_landlock_restrict_self, ruleset, all_threads ? kSyncThreads : 0);
  if (result == -E2BIG) return {"apply Landlock: sandboxes are nested too deeply for the kernel's 16 layers"};
  return check(result, "apply the Landlock rules");
}

}  // namespace sbx::landlock
