#include "api/spawner.hpp"

#include <sys/wait.h>

#include <algorithm>

#include "api/supervised_spawn.hpp"
#include "child/shared_clone.hpp"
#include "confine/wire.hpp"
#include "host/injector.hpp"
#include "spawn/failure.hpp"
#include "spawn/prepare.hpp"
#include "spawn/shared_failure.hpp"
#include "supervise/session.hpp"
#include "util/files.hpp"

namespace sbx::api {
namespace {

using child::Failure;

constexpr size_t kMostPlans = 64;

// All that a plan takes from a request, apart from what the Invocation holds.
std::string key_of(const Request& request, const Invocation& invocation) {
  std::string key = request.command[0] + '\0' + request.directory.value_or(working_directory());
  for (const char* name : {"PATH", "LD_PRELOAD", "LD_LIBRARY_PATH", "LD_AUDIT", "NOTIFY_SOCKET"}) {
    key.append(1, '\0').append(invocation.environment.get(name).value_or(""));
  }
  return key.append(1, '\0').append(request.environment.get("PATH").value_or(""));
}

// A program that was replaced may need other libraries, or be static now.
std::string fingerprint_of(const Plan& plan) {
  const Program& program = plan.program;
  std::string fingerprint;
  const auto add = [&](const std::string& path) {
    if (const auto file = status_of(path))
      fingerprint += text_of("{} {} {} ", file->st_ino, file->st_ctim.tv_sec, file->st_ctim.tv_nsec);
  };
  std::for_each(program.scripts.begin(), program.scripts.end(), add);
  add(program.binary);
  if (!plan.stage_two.library.empty()) add(plan.stage_two.library);
  // Without these the loader would only warn, and run the program without stage 2.
  if (plan.stage_two.needed() && plan.stage_two.library.empty() && can_name_descriptors() && can_write_out_injector())
    fingerprint += "in memory";
  return fingerprint;
}

void complete_descriptors(const Policy& policy, std::vector<child::Redirection>& descriptors) {
  std::set<int> targets;
  for (const auto& [from, to] : descriptors) {
    if (fcntl(from, F_GETFD) < 0) fail("descriptor {} is not open", from);
    if (to < 0 || !targets.insert(to).second) fail("descriptor {} is given twice, or is negative", to);
  }
  for (const int fd : policy.keep_fds) {
    if (!targets.contains(fd) && fcntl(fd, F_GETFD) >= 0) descriptors.push_back({fd, fd});
  }
}

std::vector<int> kept_of(const std::vector<child::Redirection>& descriptors) {
  std::vector<int> kept;
  for (const auto& [from, to] : descriptors) {
    if (to > 2) kept.push_back(to);
  }
  std::sort(kept.begin(), kept.end());
  return kept;
}

Failure become_program(child::Launch& launch, std::span<child::Redirection> descriptors) {
  child::reset_signals();
  if (const Failure failure{Failure::Phase::build_sandbox, child::redirect(descriptors)}) return failure;
  if (const Failure failure = launch.build_views()) return failure;
  if (const Failure failure = launch.confine()) return failure;
  return launch.exec();
}

Failure start(const Plan& plan, const Invocation& invocation, std::vector<child::Redirection> descriptors,
              Spawned& spawned) {
  child::Launch launch(plan, invocation);
  // A process of another user must not hold the caller's memory, even for a moment.
  const SharedFailure apart = plan.account ? make_shared_failure() : SharedFailure(nullptr, nullptr);
  Failure together;
  Failure& failure = apart ? *apart : together;
  int pidfd = -1;
  const child::SignalsBlocked blocked;
  const long pid = child::clone_until_exec(plan.namespaces.flags | CLONE_PIDFD | (apart ? 0 : CLONE_VM), &pidfd,
                                           [&] { failure = become_program(launch, descriptors); });
  if (pid < 0) return failure_to_clone(plan, pid);
  spawned = {static_cast<pid_t>(pid), Fd(pidfd)};
  if (failure) waitpid(spawned.pid, nullptr, 0);
  return failure;
}

}  // namespace

Spawner::Spawner(Policy policy, Warn warn) : policy_(std::move(policy)), warn_(std::move(warn)) {
  Host host = inspect_host();
  prepare_plan(policy_, host, {});
}

Policy Spawner::policy_for(const Request& request) const {
  Policy policy = policy_;
  if (request.directory) policy.cwd = PathEntry{*request.directory, false, {"directory"}};
  const std::vector<int> kept = kept_of(request.descriptors);
  policy.keep_fds = {kept.begin(), kept.end()};
  return policy;
}

std::shared_ptr<const Plan> Spawner::plan_for(const Request& request, const Invocation& invocation,
                                              const std::optional<MissingFeature>& no_namespaces, bool afresh) {
  const std::string key = key_of(request, invocation);
  std::unique_lock lock(mutex_);
  const Remembered known = !afresh && plans_.contains(key) ? plans_[key] : Remembered{};
  lock.unlock();
  if (known.plan && known.fingerprint == fingerprint_of(*known.plan)) return known.plan;

  Host host = inspect_host();
  host.no_namespaces = no_namespaces;
  Target target{{request.command[0]}, request.environment};
  target.runs_often = true;
  for (const auto& [from, to] : request.descriptors) {
    if (to <= 2) target.streams.at(static_cast<size_t>(to)) = from;
  }
  auto plan = std::make_shared<const Plan>(prepare_plan(policy_for(request), host, target));
  for (const std::string& warning : plan->warnings) warn_(warning);
  // Patterns, and paths that may be missing, have to be looked up for each launch wherever they take something away.
  if (plan->namespaces.flags != 0 || no_namespaces || !policy_.hide.empty() || plan->may_narrow_later) return plan;
  lock.lock();
  if (plans_.size() >= kMostPlans) plans_.clear();
  plans_[key] = {plan, fingerprint_of(*plan)};
  return plan;
}

Spawned Spawner::spawn(Request request) {
  if (request.command.empty()) fail("the command is empty");
  if (request.directory) request.directory = absolute(*request.directory);
  complete_descriptors(policy_, request.descriptors);
  if (supervise::may_need_supervisor(policy_)) return spawn_supervised(policy_for(request), request, warn_);

  Invocation invocation{{}, request.environment, kept_of(request.descriptors)};
  policy_.env.apply_to(invocation.environment);
  invocation.environment.unset(wire::kVariable);
  std::optional<MissingFeature> no_namespaces;  // which may pass, so it is not remembered
  for (bool afresh = false;; afresh = true) {
    const std::shared_ptr<const Plan> plan = plan_for(request, invocation, no_namespaces, afresh);
    invocation.arguments = plan->invocation.arguments;
    invocation.arguments.insert(invocation.arguments.end(), request.command.begin() + 1, request.command.end());
    if (plan->directory && invocation.environment.get("PWD")) invocation.environment.set("PWD", *plan->directory);
    create_directories(*plan);
    Spawned spawned;
    const Failure failure = start(*plan, invocation, request.descriptors, spawned);
    if (!failure) return spawned;
    if (failure.phase == Failure::Phase::create_namespaces) {
      no_namespaces = lack_of_namespaces(failure);
    } else if (afresh || failure.status.error != ENOENT) {  // a remembered plan may name what has since been removed
      throw error_for(failure);
    }
  }
}

}  // namespace sbx::api
