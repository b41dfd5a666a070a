// Starts programs under one policy, for a caller that may be large and have many threads.
#pragma once

#include "api/launcher_file.hpp"
#include "run/in_child.hpp"
#include "run/plan_cache.hpp"
#include "run/service.hpp"

namespace sbx::api {

struct Capturing {
  std::string_view input;
  uint64_t max_output = 0;
};

class Spawner {
 public:
  // Throws if the policy has a mistake, or cannot be enforced here.
  Spawner(Policy policy, run::Warn warn);

  // The program gets the target's descriptors, and the policy's keep_fds. See children.hpp for waiting.
  run::Child spawn(Target target, std::optional<Capturing> capturing = std::nullopt);

 private:
  const Policy policy_;
  const std::shared_ptr<const run::Warn> warn_;
  CarriedLauncher launcher_;
  run::PlanCache plans_;
};

}  // namespace sbx::api
