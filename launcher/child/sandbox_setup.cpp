#include "child/sandbox_setup.hpp"

#include <sched.h>

#include "child/id_mapping.hpp"
#include "child/mounts.hpp"
#include "child/namespaces.hpp"

namespace sbx::child {
namespace {

constexpr auto kSettingUp = Failure::Step::set_up_namespaces;

Failure unshare(int namespaces) {
  if (namespaces == 0) return {};
  return {Failure::Step::create_namespaces, check(kernel::call(SYS_unshare, namespaces), "create namespaces")};
}

}  // namespace

SandboxSetup::SandboxSetup(const SandboxPlan& plan) : plan_(plan), slots_(plan.mounts.slot_count) {
  for (const auto& [owner, user] : plan.mounts.mappings) mappings_.push_back(make_id_mapping(owner, user));
}

Failure SandboxSetup::unshare_namespaces() const { return unshare(plan_.namespaces.flags); }

int SandboxSetup::deferrable_namespaces() const {
  const int wanted = plan_.namespaces.flags;
  if ((wanted & CLONE_NEWNET) == 0 || plan_.mounts.steps.empty() || plan_.mounts.may_depend_on_network()) return 0;
  return wanted & (CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWIPC);
}

Failure SandboxSetup::begin_deferred(NetworkHelper& network) const {
  const int deferred = deferrable_namespaces();
  if (deferred != 0) network.start();
  return unshare(deferred & ~CLONE_NEWNET);
}

Failure SandboxSetup::build(bool is_network_deferred) {
  if (const Failure failure{kSettingUp, set_up_namespaces(plan_.namespaces)}) return failure;
  if (!is_network_deferred && (plan_.namespaces.flags & CLONE_NEWNET) != 0) {
    if (const Failure failure{kSettingUp, raise_loopback()}) return failure;
  }
  return build_mounts(plan_.mounts, slots_, mappings_);
}

}  // namespace sbx::child
