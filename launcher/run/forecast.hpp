// What a launch would do here, found by rehearsing one. `check` and `describe` ask this, so they agree with a launch.
#pragma once

#include "run/run.hpp"

namespace sbx::run {

struct Forecast {
  Host host;  // with all that the rehearsal found out
  Plan plan;
  std::optional<Error> obstacle;  // what would stop the launch, besides the plan's unenforced rules

  // What the launch would be refused with.
  std::optional<Error> refusal() const {
    const auto unenforced = plan.findings().refusal(plan.process().confinement.best_effort);
    return unenforced ? unenforced : obstacle;
  }
};

// Mistakes in the policy throw. Nothing is left changed.
Forecast forecast(const Policy& policy, Way way, Services services);

}  // namespace sbx::run
