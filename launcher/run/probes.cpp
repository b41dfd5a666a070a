#include "run/probes.hpp"

#include "run/run.hpp"

namespace sbx::run {
namespace {

// What is probed is one feature, whatever else the host lacks.
Policy probing_policy() {
  Policy policy;
  policy.cwd = PathEntry{"/"};
  policy.best_effort = true;
  return policy;
}

}  // namespace

std::optional<MissingFeature> probe_namespaces(const Host& host) {
  Host hopeful = host;
  hopeful.no_namespaces.reset();
  Policy policy = probing_policy();
  policy.readonly_root = true;
  policy.network.mode = NetworkMode::none;
  try {
    Run trial(policy, {.way = Way::trial, .host = hopeful});
    const auto failure = trial.try_to_start();
    if (failure && failure->step < child::Failure::Step::install_filter) return missing_namespaces(*failure);
    if (trial.wait().end == Outcome::End::signal) return sbx::missing_namespaces("the attempt was killed", EPERM);
  } catch (const Error& error) {
    return sbx::missing_namespaces(error.what(), EPERM);
  }
  return std::nullopt;
}

Host probe_host() {
  Host host = inspect_host();
  host.no_seccomp = probe_seccomp();
  host.no_namespaces = probe_namespaces(host);
  if (host.no_namespaces) return host;
  Policy policy = probing_policy();
  policy.pid_namespace = true;
  const auto failure = Run(policy, {.way = Way::trial, .host = host}).try_to_start();
  if (failure && failure->step == child::Failure::Step::mount_proc) host.no_fresh_proc = missing_fresh_proc();
  return host;
}

}  // namespace sbx::run
