#include "plan/without_mounts.hpp"

#include <fcntl.h>

#include <algorithm>

#include "plan/hiding.hpp"
#include "plan/overlays.hpp"
#include "plan/views.hpp"
#include "policy/ways.hpp"

namespace sbx {
namespace {

constexpr const char* kOriginalIsProtected =
    "Its files cannot be written instead, but their modes and times can be changed";

using PathSet = std::set<std::string, PathOrder>;

bool has_any_beneath(const PathSet& paths, const std::string& directory) {
  const auto next = paths.upper_bound(directory);
  return next != paths.end() && is_beneath(*next, directory);
}

class Substitution {
 public:
  Substitution(const Policy& policy, const Host& host, Resolver& resolver, PathRules& rules, ProcessPlan& process,
               Findings& findings)
      : policy_(policy), host_(host), resolver_(resolver), rules_(rules), process_(process), findings_(findings) {}

  void run() {
    const std::vector<OverlayTarget> copies = overlay_targets(policy_, resolver_);
    report_views(copies);
    protect_originals(copies);
    for (const PathGrant* rule : narrowing_rules(rules_))
      report(text_of("keep {} read-only beneath a writable directory", rule->path));
    if (policy_.private_dev)
      rules_.views.push_back({{"/dev/tty"}, kReadWrite, Grantor::view, false, true, {"private_dev"}});
    deny_hidden_paths(copies);
    report_exposed_paths();
  }

 private:
  void report(std::string rule, std::string consequence = {}) {
    findings_.unenforced.push_back({std::move(rule), *host_.no_namespaces, std::move(consequence)});
  }

  void report_views(const std::vector<OverlayTarget>& copies) {
    for (const std::string_view key : keys_that_need(policy_, Need::views)) report(text_of("enforce {}", key));
    if (policy_.pid_namespace)
      findings_.unenforced.push_back(without_pid_namespace(policy_, rules_, *host_.no_namespaces, false));
    for (const OverlayTarget& copy : copies) {
      if (!copy.is_home) report("enforce the overlay on " + copy.path, kOriginalIsProtected);
    }
  }

  // Landlock's rules only add. To leave paths out of a grant, all that lies beside the way to them is granted instead.
  void grant_around(const PathSet& left_out, const PathGrant& whole, const std::string& directory) {
    for (const auto& [name, type] :
         resolver_.machine().list_entries(directory).value_or(std::vector<DirectoryEntry>())) {
      const std::string path = join_path(directory, name);
      if (S_ISLNK(type) || left_out.contains(path)) continue;
      if (has_any_beneath(left_out, path)) {
        grant_around(left_out, whole, path);
      } else if (!rules_.hidden.contains(path)) {
        add_up(rules_.granted, {{path, type}, whole.permissions, Grantor::rule, false, true, whole.origin});
      }
    }
  }

  // What would have been a copy to write on can still be read. What was meant to be thrown away, or reviewed first,
  // never reaches the original.
  void protect_originals(std::vector<OverlayTarget> replaced) {
    if (policy_.home == HomeMode::empty)
      replaced.push_back({home_to_replace(resolver_), Retention::discard, true, {"home"}, true});
    if (replaced.empty() || !can_change_files()) return;
    if (!host_.no_landlock && !process_.confinement.path_rules) switch_on_path_rules();
    PathSet originals;
    for (const OverlayTarget& directory : replaced) {
      withdraw_writing(directory);
      originals.insert(directory.path);
    }
    std::vector<PathGrant> above;
    for (auto& [path, grant] : rules_.granted) {
      if (!grant.modifies() || !has_any_beneath(originals, path)) continue;
      above.push_back(grant);
      grant.permissions -= kModifying;
      grant.written = false;
    }
    for (const PathGrant& grant : above) grant_around(originals, grant, grant.path);
    for (const OverlayTarget& directory : replaced) require_protected(directory, above);
  }

  bool can_change_files() const {
    const Confinement& confinement = process_.confinement;
    return host_.no_seccomp || confinement.permits(Promise::wpath) || confinement.permits(Promise::cpath) ||
           confinement.file_promises.has_any({Promise::tmppath, Promise::ipc}) || !confinement.allowed_calls.empty();
  }

  void switch_on_path_rules() {
    Confinement& confinement = process_.confinement;
    confinement.path_rules = confinement.abstract_sockets_open = true;
    process_.layers =
        layers_for(confinement, process_.landlock_abi, process_.layers.selection.facts.has(seccomp::Fact::loading));
    add_up(rules_.granted, {{"/", S_IFDIR}, kAllPermissions, Grantor::rule, false, false, {"no path rules"}});
  }

  // As with the view, a grant beneath the home stays real, and beneath another copy only `writable` does.
  void withdraw_writing(const OverlayTarget& directory) {
    for (auto next = rules_.granted.lower_bound(directory.path);
         next != rules_.granted.end() && is_within(next->first, directory.path); ++next) {
      PathGrant& grant = next->second;
      if (grant.always_real || (directory.is_home && grant.path != directory.path)) continue;
      grant.permissions -= kModifying;
      if (std::erase(rules_.to_create, grant.path) != 0) grant.optional = true;
    }
    if (!directory.is_empty)
      add_up(rules_.granted, {directory, kReadExecute, Grantor::rule, false, false, directory.origin});
  }

  void require_protected(const OverlayTarget& directory, const std::vector<PathGrant>& above) {
    const auto is_above = [&](const PathGrant& grant) { return is_beneath(directory.path, grant.path); };
    const auto promised = promised_writable_above(directory.path, rules_);
    if (!host_.no_landlock && !promised) {
      if (std::none_of(above.begin(), above.end(), is_above)) return;
      return findings_.warnings.push_back(
          text_of("to keep {} from being written, nothing can be created or removed directly in a directory above it",
                  directory.path));
    }
    if (directory.is_empty) return;  // no copy was promised, and the dropped view has been reported
    findings_.unenforced.push_back({text_of("keep {} itself from being written in place of a copy", directory.path),
                                    host_.no_landlock.value_or(MissingFeature{
                                        text_of("the promises let all of {} be written", promised.value_or("")),
                                        "take tmppath and ipc out of them"}),
                                    {},
                                    false});
  }

  // An overlay would also have hidden what is missing for now.
  void deny_hidden_paths(const std::vector<OverlayTarget>& copies) {
    PathSet hidden;
    for (const auto& [path, found] : rules_.hidden) {
      const auto holds_it = [&path = path](const OverlayTarget& copy) { return is_beneath(path, copy.path); };
      if (found.exists() || std::any_of(copies.begin(), copies.end(), holds_it)) hidden.insert(path);
    }
    std::vector<PathGrant> above;
    for (const auto& [path, grant] : rules_.granted) {
      if (!grant.modifies() && has_any_beneath(hidden, path)) above.push_back(grant);
    }
    for (const PathGrant& grant : above) rules_.granted.erase(grant.path);
    for (PathGrant& grant : above) {
      grant_around(hidden, grant, grant.path);
      grant.grantor = Grantor::listing;
      rules_.views.push_back(std::move(grant));
    }
  }

  // A pattern is one rule, however many paths it matches.
  void report_exposed_paths() {
    std::map<std::string, std::vector<HiddenPath>> by_rule;
    std::erase_if(rules_.hidden, [&](const auto& entry) {
      const auto& [path, hidden] = entry;
      if (!hidden.exists() || !is_exposed(path, rules_, process_)) return false;
      by_rule[hidden.rule.value_or(path)].push_back(hidden);
      return true;
    });
    for (const auto& [rule, paths] : by_rule) {
      const std::string more =
          paths.size() > 1 ? text_of(" and {} more that its pattern matches", paths.size() - 1) : "";
      report(text_of("hide {}{} ({})", paths[0].path, more, paths[0].origin.label));
    }
  }

  const Policy& policy_;
  const Host& host_;
  Resolver& resolver_;
  PathRules& rules_;
  ProcessPlan& process_;
  Findings& findings_;
};

}  // namespace

std::optional<std::string> stand_in_for_private_tmp(const Policy& policy, Resolver& resolver, PathRules& rules) {
  if (!policy.private_tmp || !policy.best_effort || !policy.has_path_rules()) return std::nullopt;
  const Machine& machine = resolver.machine();
  const ResolvedPath parent = resolver.resolve(machine.temporary_directory().value_or("/tmp"));
  if (!parent.is_directory() || !machine.permits(parent.path, W_OK | X_OK)) return std::nullopt;
  const std::string path = join_path(parent.path, text_of("sbx-{:016x}", machine.random_number()));
  add_up(rules.granted, {{path, S_IFDIR}, kAllPermissions, Grantor::rule, true, false, {"private_tmp"}, true});
  return path;
}

void replace_mounts_by_landlock(const Policy& policy, const Host& host, Resolver& resolver, PathRules& rules,
                                ProcessPlan& process, Findings& findings) {
  Substitution(policy, host, resolver, rules, process, findings).run();
}

UnenforcedRule without_pid_namespace(const Policy& policy, const PathRules& rules, const MissingFeature& missing,
                                     bool has_views) {
  const bool needs_grant = policy.has_path_rules() || (has_views && policy.private_root);
  const bool lacks_proc = needs_grant && !permissions_at(rules.granted, "/proc").has(Permission::read);
  return {"enforce pid_namespace", missing,
          lacks_proc ? "The program has no /proc, which java and ps need; --ro /proc gives it the host's, with the "
                       "command lines of all processes"
                     : ""};
}

}  // namespace sbx
