#include "plan/plan.hpp"

#include <linux/capability.h>
#include <sched.h>

#include <algorithm>

#include "confine/environment.hpp"
#include "confine/landlock_needs.hpp"
#include "confine/wire.hpp"
#include "plan/advice.hpp"
#include "plan/confinement.hpp"
#include "plan/descriptors.hpp"
#include "plan/hiding.hpp"
#include "plan/network.hpp"
#include "plan/overlays.hpp"
#include "plan/private_views.hpp"
#include "plan/process.hpp"
#include "plan/project.hpp"
#include "plan/stages.hpp"
#include "plan/views.hpp"
#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx {
namespace {

bool can_mount_unaided(const Host& host) {
  return host.has_capability(CAP_SYS_ADMIN) && host.has_capability(CAP_SYS_CHROOT);
}

// A user namespace maps only the user who makes it.
Host with_switch_of_user_in_mind(const Policy& policy, Host host) {
  if ((policy.uid || policy.gid) && host.has_capability(CAP_SETUID) && !can_mount_unaided(host) &&
      !host.no_namespaces) {
    host.no_namespaces =
        MissingFeature{"with a change of ids, namespaces need CAP_SYS_ADMIN", "start sbx-launch as that user"};
  }
  return host;
}

class Planner {
 public:
  Planner(const Policy& policy, const Host& host, const Target& target)
      : policy_(policy), host_(with_switch_of_user_in_mind(policy, host)), target_(target) {}

  Plan run() && {
    choose_layers();
    plan_identity(policy_, host_, plan_);
    resolve_paths();
    find_what_runs();
    grant_notify_socket();
    plan_.layers = layers_for(plan_.confinement, plan_.landlock_abi, for_loader());
    if (!is_unconfined()) note_missing_layers();

    host_.no_namespaces ? do_without_mounts() : begin_layout();
    if (!target_.command.empty()) plan_program_grants(lookup_, rules_, plan_);
    if (for_loader()) plan_stage_two(host_, rules_, resolver_, plan_);
    if (!host_.no_namespaces) finish_layout();
    if (target_.runs_often && plan_.mounts.steps.empty()) drop_needless_program_grants(rules_, resolver_, plan_);

    plan_namespaces();
    plan_capabilities(policy_, host_, plan_);
    plan_limits(policy_, host_, plan_);
    collect_grants();
    return std::move(plan_);
  }

 private:
  bool for_loader() const { return !target_.command.empty() && (!plan_.program.elf || plan_.program.is_dynamic()); }

  bool is_unconfined() const { return plan_.observation && plan_.observation->is_unconfined; }

  void choose_layers() {
    Confinement& confinement = plan_.confinement = confinement_of(policy_);
    confinement.own_pids = policy_.pid_namespace && !host_.no_namespaces && !host_.no_fresh_proc;
    if (policy_.pid_namespace && host_.no_fresh_proc && !host_.no_namespaces)
      plan_.shortfalls.push_back({"enforce pid_namespace", *host_.no_fresh_proc});
    plan_.stays_for_cleaning = target_.needs_parent;
    plan_network(policy_, host_, target_, plan_);
    plan_.use_seccomp = !host_.no_seccomp;
    plan_.landlock_abi = host_.landlock_abi;
    if (!(plan_.observation = target_.observation)) return;
    if (host_.no_seccomp)
      throw Error(text_of("cannot observe the program: {}", host_.no_seccomp->cause), Error::Cause::unenforceable);
    plan_.observation->watched.add(*kernel::find_syscall("seccomp"));
    if (!is_unconfined()) return;
    plan_.landlock_abi = 0;
    plan_.keeps_privileges = true;
  }

  void grant_notify_socket() {
    const auto name = target_.command.empty()
                          ? variable(std::string(kNotifyVariable))
                          : std::optional<std::string>(plan_.invocation.environment.get(kNotifyVariable));
    if (!policy_.notify_socket || !name) return;
    plan_.confinement.abstract_sockets_open = name->starts_with('@');
    if (!name->starts_with('/')) return;
    const PathGrant grant{resolver_.resolve(*name), Permission::write, Grantor::rule, true, true, {"notify_socket"}};
    if (S_ISSOCK(grant.mode) && !rules_.hidden.contains(grant.path)) add_up(rules_.granted, grant);
  }

  void resolve_paths() {
    rules_ = resolve_path_rules(policy_, plan_.confinement.file_promises, resolver_);
    plan_.warnings = futile_write_grants(policy_, rules_.granted, true);
    resolve_hidden_paths(policy_, target_, resolver_, rules_, plan_);
    add_project_guards(policy_, resolver_, rules_);
    plan_.watched = rules_.watched;
    plan_.may_narrow_later = std::any_of(rules_.skipped.begin(), rules_.skipped.end(), [&](const PathGrant& rule) {
      return narrows(rule, rules_, plan_.confinement);
    });
    if (!policy_.cwd) return;
    const ResolvedPath directory = resolver_.resolve(policy_.cwd->path);
    if (require_directory(*policy_.cwd, directory)) plan_.directory = directory.path;
  }

  void find_what_runs() {
    Environment& environment = plan_.invocation.environment = target_.environment;
    plan_.invocation.kept_fds = descriptors_to_keep(policy_, target_.command, environment);
    if (policy_.network.mode == NetworkMode::allow) environment.unset_if(is_proxy_variable);
    policy_.env.apply_to(environment);
    environment.unset(wire::kVariable);
    if (plan_.directory && environment.get("PWD")) environment.set("PWD", *plan_.directory);

    const auto search_path = environment.get("PATH") ? environment.get("PATH") : target_.environment.get("PATH");
    lookup_ = {std::optional<std::string>(search_path), plan_.directory};
    if (!target_.kept_overlays.empty() && !host_.no_namespaces) {
      lookup_.through_overlays = [this](const std::string& path) { return look_through_overlays(target_, path); };
    }
    if (policy_.persistent_home && !host_.no_namespaces) {
      lookup_.through_overlays = [this](const std::string& path) {
        return look_into_persistent_home(*policy_.persistent_home, rules_, path);
      };
    }
    if (!target_.command.empty()) plan_.program = find_program(target_.command, lookup_);
    plan_.confinement.opens_without_rpath = !plan_.program.scripts.empty();
    plan_.invocation.arguments = plan_.program.arguments;
  }

  void note_missing_layers() {
    if (host_.no_seccomp) plan_.shortfalls.push_back({"enforce the promises and the base guard", *host_.no_seccomp});
    const char* const rule = rule_that_needs_landlock(plan_.confinement, for_loader());
    if (rule != nullptr && host_.no_landlock) plan_.shortfalls.push_back({rule, *host_.no_landlock});
    if (needs_newer_landlock(plan_.confinement, host_.landlock_abi)) {
      plan_.shortfalls.push_back(
          {kPortRules, host_.no_landlock.value_or(
                           MissingFeature{"they need Landlock ABI 4", "use Linux 6.7 or later, or --allow-host"})});
    }
  }

  void do_without_mounts() {
    const MissingFeature& lack = *host_.no_namespaces;
    for (const std::string& key : keys_that_need_mounts(policy_)) plan_.shortfalls.push_back({"enforce " + key, lack});
    for (const PathGrant* rule : narrowing_rules(rules_, plan_.confinement)) {
      plan_.shortfalls.push_back({text_of("keep {} read-only beneath a writable directory", rule->path), lack});
    }
    // What would have been a copy to write on can still be read, and its original stays safe.
    for (const OverlayTarget& directory : overlay_targets(policy_, resolver_)) {
      if (directory.is_home) {
        add_up(rules_.granted, {directory, kReadExecute, Grantor::rule, false, false, directory.origin});
      } else {
        withdraw_writing(directory, rules_);
      }
    }
    if (policy_.private_dev)
      plan_.grants.push_back({{"/dev/tty"}, kReadWrite, Grantor::view, false, true, {"private_dev"}});
    hide_by_landlock(lack, rules_, plan_);
  }

  void begin_layout() {
    plan_.layout.owner = plan_.account;
    plan_.layout.copies_owners = !needs_user_namespace() && host_.has_capability(CAP_CHOWN);
    add_private_views(policy_, target_, rules_, resolver_, plan_);
    if (!policy_.projects.empty() && policy_.home == HomeMode::empty && plan_.layout.mounts.at("/").is_own())
      lend_git_identity(rules_, plan_);
    for (const auto& [path, grant] : rules_.granted) {
      const auto status =
          policy_.maps_projects && grant.origin.is_box_project && grant.is_directory() ? status_of(path) : std::nullopt;
      if (status && find_enclosing(plan_.layout.mapped, path) == plan_.layout.mapped.end())
        plan_.layout.mapped[path] = {status->st_uid, status->st_gid};
    }
    replace_resolver(resolver_, rules_, plan_);
    plan_.holds_overlays = !target_.kept_overlays.empty();
    if (plan_.holds_overlays) hide_implicitly(state_directory().value(), "kept overlays", resolver_, rules_);
  }

  void finish_layout() {
    arrange_paths(rules_, resolver_, plan_);
    std::erase_if(rules_.to_create, [this](const std::string& path) {
      const bool in_overlay = plan_.layout.enclosing(path).second.kind == Mount::Kind::overlay;
      if (in_overlay) plan_.layout.new_directories.insert(path);
      return in_overlay;
    });
    if (!plan_.layout.changes_anything()) return;
    // The old working directory may now be covered, and would still reach what is underneath.
    if (!plan_.directory) plan_.directory = working_directory();
    plan_.layout.ensure_directory(*plan_.directory);
    plan_.mounts = steps_for(plan_.layout);
  }

  bool counts_processes() const { return policy_.limits.contains(Limit::processes) && can_count_processes(host_); }

  bool needs_user_namespace() const {
    const bool own_network = plan_.confinement.network == NetworkIsolation::own_namespace;
    return counts_processes() || !can_mount_unaided(host_) || (own_network && !host_.has_capability(CAP_NET_ADMIN));
  }

  void plan_namespaces() {
    Namespaces& namespaces = plan_.namespaces;
    if (!plan_.mounts.steps.empty()) namespaces.flags |= CLONE_NEWNS;
    if (plan_.confinement.own_pids) namespaces.flags |= CLONE_NEWPID | CLONE_NEWIPC;
    if (plan_.confinement.network == NetworkIsolation::own_namespace) namespaces.flags |= CLONE_NEWNET;
    if ((namespaces.flags == 0 && !counts_processes()) || !needs_user_namespace()) return;
    namespaces.flags |= CLONE_NEWUSER;
    namespaces.uid_map = text_of("{0} {0} 1", host_.uid);
    namespaces.gid_map = text_of("{0} {0} 1", host_.gid);
  }

  void collect_grants() {
    plan_.directories_to_create = std::move(rules_.to_create);
    plan_.grants.reserve(plan_.grants.size() + rules_.granted.size() + rules_.promised.size());
    for (auto& [path, grant] : rules_.granted) plan_.grants.push_back(std::move(grant));
    for (PathGrant& grant : rules_.promised) plan_.grants.push_back(std::move(grant));
    for (auto& [path, hidden] : rules_.hidden) plan_.hidden.push_back(std::move(hidden));
  }

  const Policy& policy_;
  const Host host_;
  const Target& target_;
  Resolver resolver_;
  PathRules rules_;
  Lookup lookup_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Policy& policy, const Host& host, const Target& target) {
  return Planner(policy, host, target).run();
}

void settle_shortfalls(Plan& plan) {
  for (const auto& [rule, lack] : plan.shortfalls) {
    if (!plan.confinement.best_effort) {
      throw Error(
          text_of("cannot {}: {}; {}, or pass --best-effort to run without that", rule, lack.cause, lack.remedy),
          Error::Cause::unenforceable);
    }
    plan.warnings.push_back(text_of("cannot {}: {}", rule, lack.cause));
  }
  plan.shortfalls.clear();
}

}  // namespace sbx
