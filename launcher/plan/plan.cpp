#include "plan/plan.hpp"

#include <linux/capability.h>
#include <sched.h>

#include "confine/shortfall.hpp"
#include "confine/wire.hpp"
#include "plan/advice.hpp"
#include "plan/descriptors.hpp"
#include "plan/path_rules.hpp"
#include "plan/stages.hpp"
#include "plan/views.hpp"
#include "util/error.hpp"

namespace sbx {
namespace {

Confinement confinement_of(const Policy& policy, const Host& host) {
  Confinement confinement;
  confinement.promises = policy.promises;
  if (policy.promises && policy.promises->has(Promise::exec) && !policy.promises->has(Promise::rpath)) {
    fail("the promise exec needs rpath: the kernel and the loader have to read what is executed");
  }
  confinement.allowed_calls = policy.allowed_calls;
  confinement.denied_calls = policy.denied_calls;
  confinement.penalty = policy.penalty;
  confinement.path_rules = policy.has_path_rules();
  confinement.best_effort = policy.best_effort;

  // Denying one promise leaves all the others, which must not open files that the rest of the policy closes.
  confinement.file_promises = policy.named_promises;
  if (!confinement.path_rules)
    confinement.file_promises |= policy.promises.value_or(Promises()) - Promises{Promise::tmppath, Promise::ipc};
  if (confinement.path_rules && confinement.permits(Promise::exec)) confinement.file_promises |= Promise::exec;

  if (policy.network == NetworkMode::none) {
    confinement.network = host.no_namespaces ? NetworkFence::filter : NetworkFence::own_namespace;
  }
  return confinement;
}

std::optional<std::string> resolve_directory(const std::optional<PathEntry>& cwd, Resolver& resolver) {
  if (!cwd) return std::nullopt;
  const ResolvedPath directory = resolver.resolve(cwd->path);
  if (!require_unless_optional(*cwd, directory)) return std::nullopt;
  if (!directory.is_directory()) fail("{}: {} is not a directory", cwd->origin.label, cwd->path);
  return directory.path;
}

void refuse_narrowing(const PathRules& rules) {
  const auto refuse_if_nested = [&](const PathGrant& grant) {
    const PathGrant* outer =
        grant.written && !grant.modifies() ? writable_ancestor(rules.granted, grant.path) : nullptr;
    if (outer == nullptr) return;
    fail("{}: {} is read-only beneath the writable {}, which cannot be enforced", grant.origin.label, grant.path,
         outer->path);
  };
  for (const auto& [path, grant] : rules.granted) refuse_if_nested(grant);
}

void plan_namespaces(const Host& host, Plan& plan) {
  Namespaces& namespaces = plan.namespaces;
  if (!plan.mounts.steps.empty()) namespaces.flags |= CLONE_NEWNS;
  if (plan.confinement.network == NetworkFence::own_namespace) namespaces.flags |= CLONE_NEWNET;
  const bool privileged = host.has_capability(CAP_SYS_ADMIN) &&
                          ((namespaces.flags & CLONE_NEWNET) == 0 || host.has_capability(CAP_NET_ADMIN));
  if (namespaces.flags == 0 || privileged) return;
  namespaces.flags |= CLONE_NEWUSER;
  namespaces.uid_map = text_of("{0} {0} 1", host.uid);
  namespaces.gid_map = text_of("{0} {0} 1", host.gid);
}

void note_missing_layers(const Policy& policy, const Host& host, bool for_loader, Plan& plan) {
  if (host.no_seccomp) plan.shortfalls.push_back({"enforce the promises and the base guard", *host.no_seccomp});
  if (const char* rule = rule_that_needs_landlock(plan.confinement, for_loader); rule != nullptr && host.no_landlock) {
    plan.shortfalls.push_back({rule, *host.no_landlock});
  }
  if (!host.no_namespaces) return;
  for (const std::string& key : rules_that_need_mounts(policy)) {
    plan.shortfalls.push_back({"enforce " + key, *host.no_namespaces});
  }
}

}  // namespace

Plan make_plan(const Policy& policy, const Host& host, std::vector<std::string> command, Environment environment) {
  Plan plan;
  Resolver resolver;
  plan.confinement = confinement_of(policy, host);
  plan.use_seccomp = !host.no_seccomp;
  plan.drop_bounding_set = host.has_capability(CAP_SETPCAP);
  PathRules rules = resolve_path_rules(policy, plan.confinement.file_promises, resolver);
  refuse_narrowing(rules);
  plan.warnings = futile_write_grants(policy, rules.granted, true);
  plan.directory = resolve_directory(policy.cwd, resolver);
  plan.kept_fds = descriptors_to_keep(policy, command, environment);

  const Lookup lookup{std::optional<std::string>(environment.get("PATH")), plan.directory};
  plan.environment = std::move(environment);
  plan.environment.unset(wire::kVariable);
  if (plan.directory && plan.environment.get("PWD")) plan.environment.set("PWD", *plan.directory);

  const bool has_command = !command.empty();
  if (has_command) plan.program = find_program(std::move(command), lookup);
  const bool for_loader = has_command && (!plan.program.elf || plan.program.is_dynamic());
  plan.confinement.reads_script = !plan.program.scripts.empty();
  plan.layers = divide(plan.confinement, host.landlock_abi, for_loader);
  note_missing_layers(policy, host, for_loader, plan);

  const bool has_views = !host.no_namespaces && !rules_that_need_mounts(policy).empty();
  if (has_command) plan_program_grants(lookup, has_views, plan);
  if (for_loader) plan_stage_two(host, rules, resolver, plan);
  if (!host.no_namespaces) plan_views(policy, rules, resolver, plan);
  plan_namespaces(host, plan);

  plan.directories_to_create = std::move(rules.to_create);
  plan.grants.reserve(plan.grants.size() + rules.granted.size() + rules.promised.size());
  for (auto& [path, grant] : rules.granted) plan.grants.push_back(std::move(grant));
  for (PathGrant& grant : rules.promised) plan.grants.push_back(std::move(grant));
  return plan;
}

void settle_shortfalls(Plan& plan) {
  for (const auto& [rule, lack] : plan.shortfalls) {
    if (!plan.confinement.best_effort) {
      fail("cannot {}: {}; {}, or pass --best-effort to run without that", rule, lack.cause, lack.remedy);
    }
    plan.warnings.push_back(text_of("cannot {}: {}", rule, lack.cause));
  }
  plan.shortfalls.clear();
}

}  // namespace sbx
