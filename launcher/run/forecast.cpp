#include "run/forecast.hpp"

#include <algorithm>

#include "run/directories.hpp"

namespace sbx::run {

Forecast forecast(const Policy& policy, Way way, Services services) {
  Host host = inspect_host();
  // A launch finds this out only when it installs the filter, and then cannot name the rules that need it.
  const auto no_seccomp = probe_seccomp();
  std::vector<Error> faults;
  // A spawn gets its environment only when it starts, so its inputs cannot be judged yet.
  if (way != Way::spawn) {
    for (const auto& service : services) std::ranges::copy(service->faulty_inputs(policy), std::back_inserter(faults));
  }
  std::optional<Error> obstacle;
  std::optional<Run> rehearsal;
  try {
    Options options{.way = way,
                    .target = {.environment = Environment::of_this_process(), .purpose = Purpose::rehearsal},
                    .services = std::move(services)};
    const auto failure = rehearsal.emplace(policy, std::move(options)).try_to_start();
    if (failure && !(no_seccomp && failure->step == child::Failure::Step::install_filter))
      obstacle = error_for(*failure);
  } catch (const Error& error) {
    obstacle = error;
  }
  if (rehearsal && rehearsal->host()) host = *rehearsal->host();
  host.no_seccomp = no_seccomp;
  Plan plan = make_plan(policy, host, {.purpose = Purpose::description});
  try {
    require_creatable(plan.sandbox().directories_to_create);
  } catch (const Error& error) {
    obstacle = error;
  }
  return {std::move(host), std::move(plan), std::move(obstacle), std::move(faults)};
}

}  // namespace sbx::run
