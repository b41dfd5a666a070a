#include "child/sandbox_setup.hpp"

#include <sched.h>

#include "child/id_mapping.hpp"
#include "child/mounts.hpp"
#include "child/namespaces.hpp"

namespace sbx::child {

SandboxSetup::SandboxSetup(const SandboxPlan& plan) : plan_(plan), slots_(plan.mounts.slot_count) {
  for (const auto& [owner, user] : plan.mounts.mappings) mappings_.push_back(make_id_mapping(owner, user));
}

Failure SandboxSetup::unshare_namespaces() const {
  if (plan_.namespaces.flags == 0) return {};
  return {Failure::Step::create_namespaces,
          check(kernel::call(SYS_unshare, plan_.namespaces.flags), "create namespaces")};
}

Status SandboxSetup::set_up_namespaces(bool has_helper) const {
  const int flags = plan_.namespaces.flags;
  if (!has_helper) SBX_TRY(map_ids(plan_.namespaces));
  if (!has_helper && (flags & CLONE_NEWNET) != 0) SBX_TRY(raise_loopback());
  return (flags & CLONE_NEWNS) != 0 ? make_mounts_private() : Status{};
}

Failure SandboxSetup::build(bool has_helper) {
  if (const Failure failure{Failure::Step::set_up_namespaces, set_up_namespaces(has_helper)}) return failure;
  return build_mounts(plan_.mounts, slots_, mappings_);
}

}  // namespace sbx::child
