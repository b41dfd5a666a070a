// What a launch would do here, found by rehearsing one. `check` and `describe` ask this, so they agree with a launch.
#pragma once

#include "run/run.hpp"

namespace sbx::run {

struct Forecast {
  Host host;  // with all that the rehearsal found out
  Plan plan;
  std::optional<Error> obstacle;  // what stops the sandbox being built, besides the plan's unenforced rules
  std::vector<Error> faulty_inputs;

  // All that would stop a launch, besides the plan's unenforced rules.
  std::vector<Error> obstacles() const {
    std::vector<Error> all = faulty_inputs;
    if (obstacle) all.push_back(*obstacle);
    return all;
  }

  // What the sandbox would be refused with, even for a trial.
  std::optional<Error> refusal() const {
    const auto unenforced = plan.findings().refusal(plan.process().confinement.best_effort);
    return unenforced ? unenforced : obstacle;
  }
};

// Mistakes in the policy throw. Nothing is left changed.
Forecast forecast(const Policy& policy, Way way, Services services);

}  // namespace sbx::run
