// Starts programs under one policy, for a caller that may be large and have many threads.
#pragma once

#include "run/in_child.hpp"
#include "run/plan_cache.hpp"
#include "run/service.hpp"

namespace sbx::api {

class Spawner {
 public:
  // Throws if the policy has a mistake, or cannot be enforced here.
  Spawner(Policy policy, run::Warn warn);

  // The program gets the target's descriptors, and the policy's keep_fds.
  run::Child spawn(Target target);

 private:
  const Policy policy_;
  const run::Warn warn_;
  run::PlanCache plans_;
};

}  // namespace sbx::api
