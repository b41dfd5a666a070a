#include "plan/hiding.hpp"

#include <algorithm>

#include "confine/builtin_grants.hpp"
#include "host/glob.hpp"
#include "util/error.hpp"
#include "util/files.hpp"

namespace sbx {
namespace {

bool has_written_rule(const PathRules& rules, std::string_view path) {
  const auto found = rules.granted.find(path);
  return found != rules.granted.end() && found->second.written;
}

void add_hidden(HiddenPath hidden, PathRules& rules) {
  if (hidden.path == "/") fail("{}: the root directory cannot be hidden; use private_root", hidden.origin.label);
  // People link files such as a shell's history to /dev/null, and do not mean to hide that.
  if (is_always_granted_path(hidden.path)) return;
  for (auto grant = rules.granted.lower_bound(hidden.path);
       grant != rules.granted.end() && is_within(grant->first, hidden.path);) {
    grant = grant->first == hidden.path || !grant->second.written ? rules.granted.erase(grant) : std::next(grant);
  }
  std::erase_if(rules.promised, [&](const PathGrant& grant) { return is_within(grant.path, hidden.path); });
  const std::string path = hidden.path;
  rules.hidden.try_emplace(path, std::move(hidden));
}

class Search {
 public:
  Search(const Target& target, Resolver& resolver, PathRules& rules, Plan& plan)
      : target_(target), resolver_(resolver), rules_(rules), plan_(plan) {}

  void spare(const HideRule& rule) {
    const auto paths = rule.pattern.empty() ? std::vector{rule.path} : expand_pattern(rule.path, rule.pattern);
    for (const std::string& path : paths) spared_.insert(resolver_.resolve(path).path);
  }

  void hide(const std::string& key, const HideRule& rule) {
    key_ = key;
    const ResolvedPath base = resolver_.resolve(rule.path);
    if (base.per_process) fail("{}: {} differs for each process, so it cannot be hidden", rule.origin.label, rule.path);
    if (base.error == EACCES) return hide_closed_ancestor(base.path, rule.origin);
    if (!base.exists() && !(rule.optional && base.is_missing())) {
      return plan_.shortfalls.push_back(
          {text_of("hide {} ({})", rule.path, rule.origin.label),
           {error_text(base.error), "create it or end the path with ? if it may be missing"}});
    }
    if (rule.pattern.empty()) return add_hidden({base, rule.origin, key}, rules_);
    hide_matches_in_overlays(base.path, rule);
    if (!base.exists()) return;
    for (const std::string& match : expand_pattern(base.path, rule.pattern)) hide_match(match, base.path, rule.origin);
  }

 private:
  // Its owner could open it up again from inside the sandbox.
  void hide_closed_ancestor(std::string_view path, const Origin& origin) {
    ResolvedPath ancestor;
    do ancestor = resolver_.resolve(path = parent_of(path));
    while (!ancestor.exists());
    add_hidden({ancestor, origin, key_}, rules_);
  }

  void hide_match(const std::string& match, std::string_view base, const Origin& origin) {
    const ResolvedPath found = resolver_.resolve(match);
    if (found.error == EACCES && found.links.empty()) return hide_closed_ancestor(found.path, origin);
    if (!found.exists() || found.per_process || spared_.contains(found.path) || has_written_rule(rules_, found.path))
      return;
    if (found.links.empty() || !has_rules_of_its_own(found, base)) add_hidden({found, origin, key_}, rules_);
  }

  // A link that leads out of the pattern's tree, to a directory or into another grant, is only a shortcut.
  bool has_rules_of_its_own(const ResolvedPath& target, std::string_view base) const {
    if (target.is_directory() && !is_beneath(target.path, base)) return true;
    const auto grant = find_enclosing(rules_.granted, target.path);
    return grant != rules_.granted.end() && !is_within(base, grant->first);
  }

  // Earlier runs without this rule may have made files that the host does not have.
  void hide_matches_in_overlays(const std::string& base, const HideRule& rule) {
    for (const auto& [root, overlay] : target_.kept_overlays) {
      if (overlay.common_hide_rules.contains(key_) || !is_within(base, root)) continue;
      for (const std::string& match : expand_pattern(join_path(overlay.upper, relative_to(base, root)), rule.pattern)) {
        const std::string path = join_path(root, relative_to(match, overlay.upper));
        if (!link_status_of(path) && !spared_.contains(path))
          add_hidden({{path, 0, ENOENT}, rule.origin, key_}, rules_);
      }
    }
  }

  const Target& target_;
  Resolver& resolver_;
  PathRules& rules_;
  Plan& plan_;
  std::set<std::string> spared_;
  std::string key_;  // of the rule at hand
};

bool overlaps_promised_files(std::string_view path, const PathRules& rules, const Plan& plan) {
  const auto overlaps = [&](std::string_view other) { return is_within(path, other) || is_within(other, path); };
  return std::any_of(rules.promised.begin(), rules.promised.end(),
                     [&](const PathGrant& grant) { return overlaps(grant.path); }) ||
         std::any_of(builtin_grants().begin(), builtin_grants().end(), [&](const BuiltinGrant& grant) {
           return !grant.promise.empty() && plan.confinement.file_promises.has(grant.promise) && overlaps(grant.path);
         });
}

bool hides_something_beneath(const PathRules& rules, const std::string& directory) {
  for (auto next = rules.hidden.upper_bound(directory);
       next != rules.hidden.end() && is_beneath(next->first, directory); ++next) {
    if (next->second.exists()) return true;
  }
  return false;
}

void grant_around_hidden(const PathGrant& whole, const std::string& directory, PathRules& rules) {
  for (const auto& [name, type] : list_entries(directory).value_or(std::vector<DirectoryEntry>())) {
    const std::string path = join_path(directory, name);
    if (S_ISLNK(type) || rules.hidden.contains(path)) continue;
    if (hides_something_beneath(rules, path)) {
      grant_around_hidden(whole, path, rules);
    } else {
      add_up(rules.granted, {{path, type}, whole.permissions, Grantor::rule, false, true, whole.origin});
    }
  }
}

}  // namespace

void resolve_hidden_paths(const Policy& policy, const Target& target, Resolver& resolver, PathRules& rules,
                          Plan& plan) {
  Search search(target, resolver, rules, plan);
  for (const OverlayRule& overlay : policy.overlays) search.spare({overlay});
  for (const auto& [key, rule] : policy.hide) {
    if (rule.spares) search.spare(rule);
  }
  for (const auto& [key, rule] : policy.hide) {
    if (!rule.spares) search.hide(key, rule);
  }
  if (rules.hidden.size() > kMaxRules) fail("hide matches more than the limit of {} paths", kMaxRules);
}

void hide_implicitly(const std::string& path, const char* reason, Resolver& resolver, PathRules& rules) {
  const ResolvedPath found = resolver.resolve(path);
  if (found.exists() && !has_written_rule(rules, found.path)) add_hidden({found, {reason}}, rules);
}

bool is_exposed(const HiddenPath& hidden, const PathRules& rules, const Plan& plan) {
  if (!hidden.exists()) return false;
  return !plan.confinement.path_rules || plan.layers.handled.fs == 0 ||
         !permissions_at(rules.granted, hidden.path).empty() || overlaps_promised_files(hidden.path, rules, plan);
}

void hide_by_landlock(const MissingFeature& no_namespaces, PathRules& rules, Plan& plan) {
  std::vector<PathGrant> divided;
  for (const auto& [path, grant] : rules.granted) {
    if (!grant.modifies() && hides_something_beneath(rules, path)) divided.push_back(grant);
  }
  for (const PathGrant& grant : divided) rules.granted.erase(grant.path);
  for (PathGrant& grant : divided) {
    grant_around_hidden(grant, grant.path, rules);
    grant.grantor = Grantor::listing;
    plan.grants.push_back(std::move(grant));
  }
  std::set<std::string_view> reported;
  for (const auto& [path, hidden] : rules.hidden) {
    if (!is_exposed(hidden, rules, plan) || !reported.insert(hidden.origin.label).second) continue;
    plan.shortfalls.push_back({text_of("hide {} ({})", path, hidden.origin.label), no_namespaces});
  }
}

}  // namespace sbx
