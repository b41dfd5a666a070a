// The order of planning. Each step is in a file of its own.
#include <linux/capability.h>
#include <sched.h>

#include <algorithm>

#include "confine/environment.hpp"
#include "confine/landlock_needs.hpp"
#include "plan/advice.hpp"
#include "plan/confinement.hpp"
#include "plan/credentials.hpp"
#include "plan/following.hpp"
#include "plan/git_identity.hpp"
#include "plan/hiding.hpp"
#include "plan/invocation.hpp"
#include "plan/jobserver.hpp"
#include "plan/limits.hpp"
#include "plan/namespaces.hpp"
#include "plan/network.hpp"
#include "plan/overlays.hpp"
#include "plan/plan.hpp"
#include "plan/private_views.hpp"
#include "plan/project.hpp"
#include "plan/secrets.hpp"
#include "plan/serving.hpp"
#include "plan/stages.hpp"
#include "plan/stand_ins.hpp"
#include "plan/status_file.hpp"
#include "plan/system_files.hpp"
#include "plan/views.hpp"
#include "plan/without_mounts.hpp"
#include "policy/ways.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

constexpr const char* kEnterEarlier = "enter the sandbox before starting threads";
constexpr Needs kViewNeeds{Need::mounts, Need::views, Need::overlays, Need::network_namespace};

// To the other steps, what this launch cannot use is a feature that the host lacks.
Host usable_part_of(Host host, const Policy& policy, const std::optional<Caller>& caller) {
  constexpr int kAbiWithThreads = 8;
  // A user namespace maps only the user who makes it.
  if ((policy.uid || policy.gid) && host.has_capability(CAP_SETUID) && !can_mount_unaided(host) &&
      !host.no_namespaces) {
    host.no_namespaces = {"with a change of ids, namespaces need CAP_SYS_ADMIN", "start sbx-launch as that user"};
  }
  if (!caller) return host;
  if (caller->has_threads) host.no_namespaces = {"a process with threads cannot enter namespaces", kEnterEarlier};
  if (caller->keeps_privileges) host.no_namespaces = {"a namespace would bring capabilities", "use sbx_enter"};
  if (caller->has_threads && host.landlock_abi > 0 && host.landlock_abi < kAbiWithThreads) {
    host.no_landlock = {text_of("Landlock before ABI {} cannot restrict threads that already run", kAbiWithThreads),
                        kEnterEarlier};
    host.landlock_abi = 0;
  }
  return host;
}

class Planner {
 public:
  Planner(const Policy& policy, const Host& host, const Target& target)
      : policy_(policy), host_(usable_part_of(host, policy, target.caller)), target_(target) {}

  Plan run() && {
    choose_layers();
    process_.credentials.account = account_to_become(policy_, host_, findings_);
    plan_whole_limits(policy_, host_, target_, sandbox_, findings_);
    resolve_paths();
    find_what_runs();
    grant_notify_socket();
    keep_jobserver();
    if (!is_unconfined()) note_missing_layers();
    if (target_.caller) allow_for_caller(*target_.caller);
    process_.layers = layers_for(process_.confinement, process_.landlock_abi, for_loader());

    if (!host_.no_namespaces) begin_layout();
    if (policy_.serving) plan_second_phase();
    if (host_.no_namespaces) do_without_mounts();
    if (process_.has_program()) plan_program_grants(machine_, lookup_, rules_, layout_, process_);
    if (for_loader()) plan_stage_two(host_, rules_, resolver_, layout_, process_, findings_);
    if (!host_.no_namespaces) finish_layout();
    std::erase_if(process_.program_grants, std::mem_fn(&LoaderGrant::is_covered));
    if (target_.purpose == Purpose::repeated_launch && sandbox_.mounts.steps.empty())
      drop_needless_program_grants(rules_, resolver_, process_);

    plan_namespaces();
    plan_supervision();
    plan_privileges();
    process_.limits = resource_limits(policy_, host_, sandbox_);
    collect_rules();
    return {std::move(sandbox_), std::move(process_), std::move(findings_)};
  }

 private:
  bool for_loader() const { return process_.has_program() && (!process_.program.elf || process_.program.is_dynamic()); }

  bool is_unconfined() const { return process_.observation && process_.observation->is_unconfined; }

  bool keeps_privileges() const {
    return is_unconfined() || (target_.caller && (target_.caller->has_threads || target_.caller->keeps_privileges));
  }

  bool keeps_net_admin() const {
    return ((keeps_privileges() ? host_.permitted_capabilities : policy_.capabilities) >> CAP_NET_ADMIN & 1) != 0;
  }

  void withdraw_route() {
    process_.confinement.allow_for_net_admin();
    if (policy_.asks_for_route)
      findings_.warnings.emplace_back(
          "route is left out: with the capability net_admin it could change the interfaces");
  }

  void choose_layers() {
    Confinement& confinement = process_.confinement = confinement_of(policy_);
    sandbox_.own_pids = confinement.own_pids = policy_.pid_namespace && !host_.no_namespaces && !host_.no_fresh_proc;
    confinement.network = network_isolation(policy_, host_);
    sandbox_.relay = plan_relay(policy_, host_, target_, findings_);
    process_.ports = port_grants(policy_);
    process_.use_seccomp = !host_.no_seccomp;
    process_.landlock_abi = host_.landlock_abi;
    process_.observation = target_.observation;
    if (keeps_net_admin()) withdraw_route();
    if (!process_.observation) return;
    if (process_.is_audited() && host_.no_namespaces && needs_of(policy_).has_any(kViewNeeds)) {
      findings_.unenforced.push_back({"keep the views under --audit", *host_.no_namespaces, {}, false});
    }
    if (host_.no_seccomp)
      throw Error(text_of("cannot observe the program: {}", host_.no_seccomp->cause), Error::Cause::unenforceable);
    process_.observation->watched.add(*kernel::find_syscall("seccomp"));
    if (is_unconfined()) process_.landlock_abi = 0;
  }

  void resolve_paths() {
    rules_ = resolve_all_rules(policy_, target_, process_.confinement.file_promises, resolver_, findings_);
    const bool is_unveil = target_.caller && target_.caller->keeps_privileges;  // which names all that stays
    if (!is_unveil) add_locale_data(policy_, resolver_, rules_);
    for (std::string& advice : futile_write_grants(policy_, rules_.granted, true))
      findings_.warnings.push_back(std::move(advice));
    if (policy_.snapshot) hide_history();
    hide_secrets_files(policy_, target_, resolver_, rules_, sandbox_);
    if (target_.log) protect_log(*target_.log, policy_, process_, resolver_, rules_);
    sandbox_.may_narrow_later = std::any_of(rules_.skipped.begin(), rules_.skipped.end(),
                                            [&](const PathGrant& rule) { return narrows(rule, rules_); });
    std::optional<PathEntry> cwd = policy_.cwd;
    if (target_.directory) cwd = PathEntry{*target_.directory, false, {"directory"}};
    if (!cwd) return;
    const ResolvedPath directory = resolver_.resolve(cwd->path);
    if (target_.directory && !directory.exists()) fail("directory: {}: {}", cwd->path, error_text(directory.error));
    if (require_directory(*cwd, directory)) process_.directory = directory.path;
  }

  void hide_history() {
    const auto store = machine_.state_directory();
    if (!store) return;
    const std::string history = resolver_.resolve(*store + "/history").path;
    hide_implicitly(history, "snapshots", resolver_, rules_, true);
    const auto grant = rules_.granted.lower_bound(history);
    if (policy_.snapshot && grant != rules_.granted.end() && is_within(grant->first, history))
      fail("snapshot: {} grants {}, which is part of the snapshots", grant->second.origin.label, grant->first);
  }

  void find_what_runs() {
    process_.invocation = invocation_for(policy_, target_, process_.directory, machine_);
    const Environment& environment = process_.invocation.environment;
    if (const auto names = policy_.env.kept_in_vain(target_.environment); !names.empty()) {
      findings_.warnings.push_back(
          text_of("the program does not get {}: a pattern to keep does not beat one to unset; name it in full, as in "
                  "--keep-env {}",
                  some_of(names), names[0]));
    }
    follow_pointers(policy_, target_.command.empty() ? nullptr : &environment, !host_.no_namespaces, resolver_, rules_,
                    findings_);
    const auto search_path = environment.get("PATH") ? environment.get("PATH") : target_.environment.get("PATH");
    lookup_ = {std::optional<std::string>(search_path), process_.directory};
    if ((!target_.kept_overlays.empty() || policy_.persistent_home) && !host_.no_namespaces) {
      lookup_.through_overlays = [this](const std::string& path) {
        return look_through_views(machine_, target_, policy_.persistent_home, rules_, path);
      };
    }
    if (!target_.command.empty()) process_.program = machine_.find_program(target_.command, lookup_);
    // It could not even say why it fails.
    if (process_.has_program() && !process_.confinement.permits(Promise::stdio) && policy_.allowed_calls.empty())
      findings_.warnings.emplace_back(kLacksStdio);
    process_.confinement.opens_without_rpath = !process_.program.scripts.empty();
    process_.invocation.arguments = process_.program.arguments;
  }

  void grant_notify_socket() {
    if (!policy_.notify_socket) return;
    const auto name = process_.has_program()
                          ? std::optional<std::string>(process_.invocation.environment.get(kNotifyVariable))
                          : machine_.variable(std::string(kNotifyVariable));
    if (!name) return;
    process_.confinement.abstract_sockets_open = name->starts_with('@');
    if (!name->starts_with('/')) return;
    const PathGrant grant{resolver_.resolve(*name), Permission::write, Grantor::rule, true, true, {"notify_socket"}};
    if (S_ISSOCK(grant.mode) && !rules_.hidden.contains(grant.path)) add_up(rules_.granted, grant);
  }

  // A library's caller names all the descriptors.
  void keep_jobserver() {
    if (!process_.has_program() || target_.descriptors) return;
    const Jobserver jobserver = find_jobserver(policy_, process_.invocation.environment, machine_);
    if (!process_.invocation.environment.get("MAKEFLAGS") && base_name(target_.command.at(0)) == "make" &&
        find_jobserver(policy_, target_.environment, machine_).exists())
      findings_.warnings.emplace_back(
          "this make runs one job at a time, without its parent's flags; add --keep-env MAKEFLAGS");
    std::vector<int>& kept = process_.invocation.kept_fds;
    for (const int fd : jobserver.descriptors) {
      if (const auto at = std::ranges::lower_bound(kept, fd); at == kept.end() || *at != fd) kept.insert(at, fd);
    }
    if (!jobserver.fifo) return;
    const PathGrant grant{resolver_.resolve(*jobserver.fifo), kReadWrite, Grantor::rule, true, true, {"MAKEFLAGS"}};
    if (S_ISFIFO(grant.mode) && find_enclosing(rules_.hidden, grant.path) == rules_.hidden.end())
      add_up(rules_.granted, grant);
  }

  void note_missing_layers() {
    const Confinement& confinement = process_.confinement;
    const auto note = [this](std::string rule, const MissingFeature& missing) {
      findings_.unenforced.push_back({std::move(rule), missing});
    };
    if (const auto& missing = host_.no_seccomp) {
      note("enforce the promises and the base guard", *missing);
      if (!confinement.denied_calls.empty()) note("deny the calls that syscalls names", *missing);
      if (confinement.network == NetworkIsolation::filter) note("take the network away without a namespace", *missing);
    }
    if (const auto& missing = host_.no_landlock) {
      for_each_rule_that_needs_landlock(confinement, for_loader() || target_.purpose == Purpose::description,
                                        [&](const char* rule) { note(rule, *missing); });
    }
    if (needs_newer_landlock(confinement, host_.landlock_abi)) {
      note(kPortRules, host_.no_landlock.value_or(
                           MissingFeature{"they need Landlock ABI 4", "use Linux 6.7 or later, or --allow-host"}));
    }
    if (policy_.pid_namespace && host_.no_fresh_proc && !host_.no_namespaces)
      findings_.unenforced.push_back(without_pid_namespace(policy_, rules_, *host_.no_fresh_proc, true));
  }

  void allow_for_caller(const Caller& caller) {
    process_.all_threads = caller.has_threads;
    if (!caller.keeps_privileges) return;
    process_.confinement.opens_without_rpath = caller.opens_without_rpath;
    process_.confinement.signals_open = process_.confinement.permits(Promise::proc);
    for (const std::string& path : caller.readable_files)
      process_.program_grants.push_back({path, kRead, Grantor::promise});
  }

  void plan_second_phase() {
    ServingPlan serving = plan_serving(policy_, process_.confinement, rules_, resolver_, findings_, is_unconfined());
    if (host_.no_landlock) {
      for_each_rule_that_needs_landlock(serving.confinement, false, [&](const char* rule) {
        findings_.unenforced.push_back({text_of("{} while serving", rule), *host_.no_landlock});
      });
    }
    if (!process_.has_program()) return;
    auto missing = host_.no_seccomp;
    if (machine_.is_under_serving())
      missing = {"it is under another policy with serving already", "put both in one policy"};
    if (!missing) missing = locate_serving_injector(host_, rules_, layout_, process_.program, serving);
    if (missing)
      return findings_.unenforced.push_back({text_of("narrow {} for serving", process_.program.binary), *missing});

    if (!serving.library.empty()) process_.program_grants.push_back({serving.library, kRead, Grantor::promise});
    if (serving.manner.in_memory && process_.confinement.permits(Promise::exec)) {
      findings_.warnings.push_back(text_of(
          "{} is not installed, so what the program executes cannot accept connections", serving::kLibraryName));
    }
    serving.manner.observed = process_.observation && process_.observation->sees_errors;
    serving.manner.audited = process_.is_audited() || is_unconfined();
    serving.text = text_of_serving(serving);
    process_.serving = std::move(serving);
    process_.confinement.phase = Phase::starting;
    process_.layers.selection.facts |= seccomp::Fact::awaits_serving;
    if (process_.observation && process_.observation->sees_errors)
      divert_for_serving(process_, process_.observation->watched);
  }

  void do_without_mounts() {
    if (target_.purpose != Purpose::rehearsal)
      sandbox_.temporary_directory = stand_in_for_private_tmp(policy_, resolver_, rules_);
    if (sandbox_.temporary_directory) process_.invocation.environment.set("TMPDIR", *sandbox_.temporary_directory);
    forgo_stand_ins(policy_, process_.invocation.environment, *host_.no_namespaces, resolver_, rules_, findings_);
    replace_mounts_by_landlock(policy_, host_, resolver_, rules_, process_, findings_);
    protect_cgroup(host_, rules_, process_, sandbox_, findings_);
  }

  void begin_layout() {
    layout_.owner = process_.credentials.account;
    layout_.copies_owners = !needs_user_namespace(policy_, host_) && host_.has_capability(CAP_CHOWN);
    add_private_views(policy_, target_, sandbox_.own_pids, process_.landlock_abi > 0, resolver_, rules_, layout_);
    if (policy_.insists_on_git_config && !layout_.mounts.at("/").is_own())
      fail("git_config: a private copy needs private_root, and no rule for /");
    add_side_overlays(target_, resolver_, rules_, sandbox_);
    plan_stand_ins(policy_, process_.invocation.environment, resolver_, rules_, sandbox_, findings_);
    if (layout_.mounts.at("/").is_own())
      add_own_account(layout_.owner.value_or(machine_.own_account()), resolver_, rules_, layout_);
    if (!policy_.projects.empty() && policy_.home == HomeMode::empty && layout_.mounts.at("/").is_own())
      lend_git_identity(resolver_, rules_, layout_, process_.invocation.environment);
    if (policy_.maps_projects) map_box_projects();
    if (process_.confinement.network == NetworkIsolation::own_namespace)
      replace_resolver(sandbox_.relay, resolver_, rules_, layout_);
    if (target_.trust && sandbox_.relay)
      add_trust(policy_, *target_.trust, resolver_, rules_, layout_, process_.invocation.environment);
    // It holds copies of files, and some of them may be hidden now. With a kept overlay, the whole store is hidden.
    const bool hides =
        !policy_.hide.empty() || std::ranges::any_of(policy_.network.traffic.secrets,
                                                     [](const auto& entry) { return !entry.second.file.empty(); });
    if (hides && !policy_.snapshot && !layout_.has_kept_overlays()) hide_history();
    if (const auto store = layout_.has_kept_overlays() ? machine_.state_directory() : std::nullopt)
      hide_implicitly(*store, "kept overlays", resolver_, rules_);
  }

  void map_box_projects() {
    for (const auto& [path, grant] : rules_.granted) {
      if (grant.origin.source != Origin::Source::box_project || !grant.is_directory()) continue;
      const auto status = machine_.status_of(path);
      if (status && find_enclosing(layout_.mapped, path) == layout_.mapped.end())
        layout_.mapped[path] = {status->st_uid, status->st_gid};
    }
  }

  void finish_layout() {
    protect_cgroup(host_, rules_, process_, sandbox_, findings_);
    arrange_paths(rules_, process_, resolver_, sandbox_, findings_);
    protect_cgroup(host_, rules_, process_, sandbox_, findings_);  // a grant may have brought it into view
    warn_of_exposed_rotation(policy_, resolver_, rules_, layout_, process_, findings_);
    std::erase_if(rules_.to_create, [this](const std::string& path) {
      const bool in_overlay = layout_.enclosing(path).second.kind == Mount::Kind::overlay;
      if (in_overlay) layout_.new_directories.insert(path);
      return in_overlay;
    });
    if (!layout_.changes_anything()) return;
    // The old working directory may now be covered, and would still reach what is underneath.
    if (!process_.directory) keep_working_directory();
    layout_.ensure_directory(*process_.directory);
    if (!policy_.cwd) warn_if_thrown_away(*process_.directory);
    if (!target_.name.empty() && needs_supervisor()) add_status_file(policy_, target_, machine_, rules_, layout_);
    sandbox_.mounts = steps_for(layout_, machine_);
  }

  // If the caller has come by way of a link, $PWD has to lead there inside too.
  void keep_working_directory() {
    process_.directory = machine_.working_directory();
    const std::string_view callers = target_.environment.get("PWD").value_or("");
    if (!callers.starts_with('/') || callers == process_.directory) return;
    if (const ResolvedPath named = resolver_.resolve(callers); named.path == process_.directory)
      layout_.ensure_links(named.links);
  }

  // Whoever starts in the home or in /tmp itself, or names a `cwd`, knows that it is private.
  void warn_if_thrown_away(const std::string& directory) {
    const auto& [root, around] = layout_.enclosing(directory);
    if (around.kind != Mount::Kind::scratch || around.read_only || root == directory) return;
    findings_.warnings.push_back(text_of(
        "the working directory lies in the private {}, so what is written there is thrown away; -d . keeps it", root));
  }

  void plan_namespaces() {
    int flags = sandbox_.mounts.steps.empty() ? 0 : CLONE_NEWNS;
    if (sandbox_.own_pids) flags |= CLONE_NEWPID | CLONE_NEWIPC;
    if (process_.confinement.network == NetworkIsolation::own_namespace) flags |= CLONE_NEWNET;
    sandbox_.namespaces = namespaces_for(flags, policy_, host_);
  }

  bool needs_supervisor() const {
    return !sandbox_.git_configs.empty() || sandbox_.own_pids || process_.observation || target_.is_logged ||
           target_.is_named || sandbox_.relay || sandbox_.timeout_ms || sandbox_.is_measured || sandbox_.cgroup ||
           !sandbox_.sampled.empty() || layout_.has_kept_overlays() || !rules_.git_redirections.empty() ||
           (sandbox_.temporary_directory && !target_.caller);
  }

  void plan_supervision() {
    sandbox_.is_supervised = needs_supervisor();
    if (const auto& account = process_.credentials.account) check_right_to_signal(*account, host_, sandbox_, findings_);
    sandbox_.git_redirections = std::move(rules_.git_redirections);
    sandbox_.repositories = std::move(rules_.git_directories);
    if (sandbox_.is_supervised) note_workplaces();
    if (sandbox_.is_supervised && !sandbox_.mounts.steps.empty()) return;
    sandbox_.covers.clear();
    sandbox_.overlay_patterns.clear();
  }

  void note_workplaces() {
    std::vector<std::string>& places = sandbox_.workplaces = rules_.work_trees;
    for (const auto& [path, grant] : rules_.granted) {
      if (grant.is_directory() &&
          ((grant.is_project && grant.modifies()) || grant.origin.source == Origin::Source::box_project))
        places.push_back(path);
    }
    for (const OverlayRule& overlay : policy_.overlays) places.push_back(resolver_.resolve(overlay.path).path);
  }

  void plan_privileges() {
    Credentials& credentials = process_.credentials;
    credentials.capabilities = capabilities_to_keep(policy_, host_, sandbox_.namespaces, findings_);
    credentials.drop_bounding_set = host_.has_capability(CAP_SETPCAP);
    const Caller caller = target_.caller.value_or(Caller{});
    credentials.keeps_privileges = keeps_privileges();
    if (!caller.has_threads || caller.keeps_privileges) return;
    const MissingFeature threads{"each thread has its own", kEnterEarlier};
    if (host_.capabilities != credentials.capabilities) findings_.unenforced.push_back({"drop capabilities", threads});
    if (credentials.account) findings_.unenforced.push_back({"change the ids", threads});
  }

  void collect_rules() {
    const auto add = [this](PathGrant& grant) {
      const bool is_file = grant.mode != 0 && !grant.is_directory();
      process_.grants.push_back({std::move(grant.path), grant.permissions, grant.grantor, grant.optional,
                                 !grant.per_process, is_file, std::move(grant.origin)});
    };
    process_.grants.reserve(rules_.views.size() + rules_.granted.size() + rules_.promised.size());
    for (PathGrant& grant : rules_.views) add(grant);
    for (auto& [path, grant] : rules_.granted) add(grant);
    for (PathGrant& grant : rules_.promised) add(grant);
    for (auto& [path, hidden] : rules_.hidden) sandbox_.hidden.push_back(std::move(hidden));
    sandbox_.followed = std::move(rules_.followed);
    sandbox_.directories_to_create = std::move(rules_.to_create);
  }

  const Policy& policy_;
  const Host host_;
  const Target& target_;
  const Machine& machine_ = *host_.machine;
  Resolver resolver_{machine_, Resolver::Memory::with_missing};
  PathRules rules_;
  Lookup lookup_;
  SandboxPlan sandbox_;
  Layout& layout_ = sandbox_.layout;
  ProcessPlan process_;
  Findings findings_;
};

}  // namespace

Plan make_plan(const Policy& policy, const Host& host, const Target& target) {
  return Planner(policy, host, target).run();
}

}  // namespace sbx
