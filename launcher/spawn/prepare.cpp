#include "spawn/prepare.hpp"

#include <unistd.h>

#include "spawn/trial.hpp"
#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx {

Plan prepare_plan(const Policy& policy, Host& host, const Target& target) {
  if (policy.backend == Backend::container) fail("the container backend works only for `sbx-launch run`");
  if (policy.best_effort) host.no_seccomp = probe_seccomp();
  Plan plan = make_plan(policy, host, target);
  if (plan.namespaces.flags != 0 && (policy.best_effort || apparmor_restricts_namespaces())) {
    host.no_namespaces = probe_namespaces(host);
    if (host.no_namespaces) plan = make_plan(policy, host, target);
  }
  settle_shortfalls(plan);
  return plan;
}

void create_directories(const std::vector<std::string>& paths, const std::optional<Account>& owner) {
  for (const std::string& path : paths) {
    for (const std::string& made : make_directories(path, ACCESSPERMS)) {
      if (owner) require(lchown(made.c_str(), owner->uid, owner->gid), "give away", made.c_str());
    }
  }
}

void create_directories(const Plan& plan) {
  for (const auto& [path, original] : plan.state_directories) make_directory_like(path, original);
  create_directories(plan.directories_to_create, plan.account);
}

}  // namespace sbx
