#include "api/enter.hpp"

#include <sched.h>
#include <sys/single_threaded.h>

#include "spawn/failure.hpp"
#include "spawn/prepare.hpp"
#include "spawn/trial.hpp"
#include "supervise/session.hpp"
#include "util/files.hpp"

namespace sbx::api {
namespace {

constexpr int kAbiWithThreads = 8;

bool has_other_threads() {
  if (__libc_single_threaded != 0 || unshare(CLONE_THREAD) == 0) return false;
  if (errno == EINVAL) return true;
  const auto tasks = status_of("/proc/self/task");
  return !tasks || tasks->st_nlink != 3;
}

// To the planner, what cannot reach the other threads is a layer that the host lacks.
void allow_for_threads(Host& host) {
  constexpr const char* kRemedy = "enter the sandbox before starting threads";
  host.no_namespaces = MissingFeature{"a process with threads cannot enter namespaces", kRemedy};
  if (host.landlock_abi == 0 || host.landlock_abi >= kAbiWithThreads) return;
  host.no_landlock = MissingFeature{
      text_of("Landlock before ABI {} cannot restrict threads that already run", kAbiWithThreads), kRemedy};
  host.landlock_abi = 0;
}

}  // namespace

Plan plan_to_enter(const Policy& policy, bool drops_privileges) {
  if (supervise::may_need_supervisor(policy) || !policy.env.empty()) {
    throw Error(
        "a pid namespace, a kept overlay, a project, a timeout, a relay and env apply only to a new program; "
        "spawn one instead",
        Error::Cause::unenforceable);
  }
  Host host = inspect_host();
  const bool threads = has_other_threads();
  if (threads) allow_for_threads(host);
  if (!drops_privileges) host.no_namespaces = MissingFeature{"a namespace would bring capabilities", "use sbx_enter"};
  if (policy.best_effort) host.no_seccomp = probe_seccomp();
  Plan plan = make_plan(policy, host);
  // There is no way back from half a namespace, so they are tried in a child first.
  if (plan.namespaces.flags != 0 && (host.no_namespaces = probe_namespaces(host))) plan = make_plan(policy, host);
  plan.all_threads = threads;
  plan.keeps_privileges = threads || !drops_privileges;
  if (threads && drops_privileges && (host.capabilities != plan.capabilities || plan.account)) {
    plan.shortfalls.push_back(
        {"drop capabilities", {"each thread has its own", "enter the sandbox before starting threads"}});
  }
  settle_shortfalls(plan);
  return plan;
}

void enter_plan(const Plan& plan) {
  child::Launch launch(plan);
  child::Failure failure = launch.unshare_namespaces();
  if (!failure) failure = launch.build_views();
  if (!failure) failure = launch.confine();
  if (failure) throw error_for(failure);
}

void enter(const Policy& policy, const Warn& warn) {
  const Plan plan = plan_to_enter(policy, true);
  for (const std::string& warning : plan.warnings) warn(warning);
  create_directories(plan);
  enter_plan(plan);
}

}  // namespace sbx::api
