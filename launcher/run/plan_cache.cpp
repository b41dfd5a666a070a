#include "run/plan_cache.hpp"

#include <algorithm>

#include "host/injector.hpp"
#include "host/local.hpp"
#include "plan/invocation.hpp"
#include "util/files.hpp"

namespace sbx::run {
namespace {

constexpr size_t kMostPlans = 64;

// All that a plan takes from a target, apart from what the Invocation holds.
std::string key_of(const Target& target, const Environment& programs_environment) {
  std::string key = target.command[0] + '\0' + (target.directory ? *target.directory : '\0' + working_directory());
  for (const char* name : {"PATH", "LD_PRELOAD", "LD_LIBRARY_PATH", "LD_AUDIT", "NOTIFY_SOCKET"}) {
    key.append(1, '\0').append(programs_environment.get(name).value_or(""));
  }
  return key.append(1, '\0').append(target.environment.get("PATH").value_or(""));
}

// A program that was replaced may need other libraries, or be static now.
std::string fingerprint_of(const ProcessPlan& process) {
  const Program& program = process.program;
  const StageTwo& stage = process.stage_two;
  std::string fingerprint;
  const auto add = [&](const std::string& path) {
    if (const auto file = status_of(path))
      fingerprint += text_of("{} {} {} ", file->st_ino, file->st_ctim.tv_sec, file->st_ctim.tv_nsec);
  };
  std::for_each(program.scripts.begin(), program.scripts.end(), add);
  add(program.binary);
  if (!stage.library.empty()) add(stage.library);
  // Without these the loader would only warn, and run the program without stage 2.
  if (stage.needed() && stage.library.empty() && can_name_descriptors() && can_write_out_injector())
    fingerprint += "in memory";
  return fingerprint;
}

}  // namespace

std::optional<PlanCache::Hit> PlanCache::find(const Policy& policy, const Target& target) {
  Invocation invocation = invocation_for(policy, target, std::nullopt, this_machine());
  const std::string key = key_of(target, invocation.environment);
  std::unique_lock lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return std::nullopt;
  const Entry entry = found->second;
  lock.unlock();
  const ProcessPlan& process = entry.plan->process();
  if (entry.fingerprint != fingerprint_of(process)) return std::nullopt;

  invocation.arguments.assign(process.invocation.arguments.data(),
                              process.invocation.arguments.data() + entry.own_arguments);
  invocation.arguments.insert(invocation.arguments.end(), target.command.begin() + 1, target.command.end());
  set_working_directory(invocation.environment, process.directory);
  return Hit{entry.plan, std::move(invocation)};
}

void PlanCache::remember(const Policy& policy, const Target& target, const std::shared_ptr<const Plan>& plan) {
  // Patterns, and paths that may be missing, have to be looked up for each launch wherever they take something away.
  const SandboxPlan& sandbox = plan->sandbox();
  const auto is_pattern = [](const PathRule& rule) { return rule.as_pattern.has_value(); };
  if (sandbox.namespaces.flags != 0 || sandbox.is_supervised || !policy.hide.empty() || sandbox.may_narrow_later ||
      !policy.follow.empty() || policy.serving || (policy.paths && std::ranges::any_of(*policy.paths, is_pattern)))
    return;
  const Invocation& invocation = plan->process().invocation;
  Entry entry{plan, fingerprint_of(plan->process()), invocation.arguments.size() - (target.command.size() - 1)};
  std::string key = key_of(target, invocation.environment);
  const std::lock_guard lock(mutex_);
  if (entries_.size() >= kMostPlans) entries_.clear();
  entries_[std::move(key)] = std::move(entry);
}

}  // namespace sbx::run
