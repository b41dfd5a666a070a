#include "child/sandbox_setup.hpp"

#include <sched.h>

#include "child/id_mapping.hpp"
#include "child/mounts.hpp"
#include "child/namespaces.hpp"
#include "child/network_helper.hpp"

namespace sbx::child {
namespace {

constexpr auto kSettingUp = Failure::Step::set_up_namespaces;

}  // namespace

SandboxSetup::SandboxSetup(const SandboxPlan& plan) : plan_(plan), slots_(plan.mounts.slot_count) {
  for (const auto& [owner, user] : plan.mounts.mappings) mappings_.push_back(make_id_mapping(owner, user));
}

Failure SandboxSetup::unshare_namespaces() const {
  if (plan_.namespaces.flags == 0) return {};
  return {Failure::Step::create_namespaces,
          check(kernel::call(SYS_unshare, plan_.namespaces.flags), "create namespaces")};
}

int SandboxSetup::deferrable_namespaces() const {
  const int network = plan_.namespaces.flags & CLONE_NEWNET;
  return network == 0 || plan_.mounts.steps.empty() || plan_.mounts.may_depend_on_network() ? 0 : network;
}

Failure SandboxSetup::build(int deferred) {
  return (deferred & CLONE_NEWNET) != 0 ? build_beside_network() : build_with(plan_.namespaces.flags);
}

Failure SandboxSetup::build_with(int namespaces) {
  if (const Failure failure{kSettingUp, set_up_namespaces(plan_.namespaces)}) return failure;
  if (const Failure failure{kSettingUp, (namespaces & CLONE_NEWNET) != 0 ? raise_loopback() : Status{}}) return failure;
  return build_mounts(plan_.mounts, slots_, mappings_);
}

Failure SandboxSetup::build_beside_network() {
  NetworkHelper helper;
  if (const Failure failure = build_with(plan_.namespaces.flags & ~CLONE_NEWNET)) return failure;
  return {kSettingUp, helper.enter()};
}

}  // namespace sbx::child
