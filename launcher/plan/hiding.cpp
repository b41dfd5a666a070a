#include "plan/hiding.hpp"

#include <algorithm>

#include "confine/builtin_grants.hpp"
#include "host/glob.hpp"
#include "util/error.hpp"

namespace sbx {
namespace {

bool has_written_rule(const PathRules& rules, std::string_view path) {
  const auto found = rules.granted.find(path);
  return found != rules.granted.end() && found->second.written;
}

void add_hidden(const HiddenPath& hidden, PathRules& rules) {
  if (hidden.path == "/") fail("{}: the root directory cannot be hidden; use private_root", hidden.origin.label);
  // People link files such as a shell's history to /dev/null, and do not mean to hide that.
  if (is_always_granted_path(hidden.path)) return;
  for (auto grant = rules.granted.lower_bound(hidden.path);
       grant != rules.granted.end() && is_within(grant->first, hidden.path);) {
    grant = grant->first == hidden.path || !grant->second.written ? rules.granted.erase(grant) : std::next(grant);
  }
  std::erase_if(rules.promised, [&](const PathGrant& grant) { return is_within(grant.path, hidden.path); });
  // It may be hidden under several names, and the links of each have to be kept.
  const auto [slot, is_new] = rules.hidden.try_emplace(hidden.path, hidden);
  if (is_new) return;
  slot->second.links.insert(slot->second.links.end(), hidden.links.begin(), hidden.links.end());
  slot->second.is_match = slot->second.is_match && hidden.is_match;
}

class Search {
 public:
  Search(const Policy& policy, const Target& target, Resolver& resolver, PathRules& rules, Findings& findings)
      : policy_(policy), target_(target), resolver_(resolver), rules_(rules), findings_(findings) {}

  // An overlay's own path, whose links have been judged already.
  void spare(const std::string& path) { spared_.insert(resolver_.resolve(path).path); }

  void spare(const HideRule& rule) {
    const auto paths =
        rule.pattern.empty() ? std::vector{rule.path} : expand_pattern(resolver_.machine(), rule.path, rule.pattern);
    for (const std::string& path : paths) {
      const ResolvedPath found = resolver_.resolve(path);
      const Symlink* const link = replaceable_link(found, policy_, rules_);
      if (link == nullptr) spared_.insert(found.path);
      if (link != nullptr) doubted_.try_emplace(found.path, link->path);
    }
  }

  void hide(const std::string& key, const HideRule& rule) {
    key_ = key;
    const ResolvedPath base = resolver_.resolve(rule.path);
    if (base.per_process) fail("{}: {} differs for each process, so it cannot be hidden", rule.origin.label, rule.path);
    if (base.error == EACCES) return hide_closed_ancestor(base.path, rule.origin);
    if (!base.exists() && !(rule.optional && base.is_missing())) {
      return findings_.unenforced.push_back(
          {text_of("hide {} ({})", rule.path, rule.origin.label),
           {error_text(base.error), "create it or end the path with ? if it may be missing"}});
    }
    if (rule.pattern.empty()) return add_hidden({base, rule.origin, key}, rules_);
    hide_matches_in_overlays(base.path, rule);
    if (!base.exists()) return;
    const std::vector<std::string> matches = expand_pattern(resolver_.machine(), base.path, rule.pattern);
    for (const std::string& match : matches) hide_match(match, base.path, rule.origin);
    if (rule.pattern.find('/') == std::string::npos) note_entry_pattern(base.path, rule.pattern, matches);
  }

 private:
  void note_entry_pattern(const std::string& directory, const std::string& pattern,
                          const std::vector<std::string>& matches) {
    std::set<std::string> settled;
    const auto settle = [&](std::string_view path) {
      if (!is_beneath(path, directory)) return;
      std::string_view rest = relative_to(path, directory);
      settled.emplace(take_field(rest, "/"));
    };
    std::for_each(matches.begin(), matches.end(), settle);
    std::for_each(spared_.begin(), spared_.end(), settle);
    std::for_each(rules_.to_create.begin(), rules_.to_create.end(), settle);
    rules_.entry_patterns.push_back({directory, pattern, std::move(settled)});
  }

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
    if (!found.links.empty() && has_rules_of_its_own(found, base)) return;
    add_hidden({found, origin, key_, true}, rules_);
    if (const auto doubt = doubted_.extract(found.path)) {
      findings_.warnings.push_back(
          text_of("{} stays hidden, as the exception for it runs through the link {}, which this sandbox can replace; "
                  "name the real path instead",
                  found.path, doubt.mapped()));
    }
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
      for (const std::string& match :
           expand_pattern(resolver_.machine(), join_path(overlay.upper, relative_to(base, root)), rule.pattern)) {
        const std::string path = join_path(root, relative_to(match, overlay.upper));
        if (!resolver_.machine().link_status_of(path) && !spared_.contains(path))
          add_hidden({{path, 0, ENOENT}, rule.origin, key_, true}, rules_);
      }
    }
  }

  const Policy& policy_;
  const Target& target_;
  Resolver& resolver_;
  PathRules& rules_;
  Findings& findings_;
  std::set<std::string> spared_;
  std::map<std::string, std::string> doubted_;  // exceptions that a planted link may have chosen, with that link
  std::string key_;                             // of the rule at hand
};

bool overlaps_promised_files(std::string_view path, const PathRules& rules, const Confinement& confinement) {
  const auto overlaps = [&](std::string_view other) { return is_within(path, other) || is_within(other, path); };
  return std::any_of(rules.promised.begin(), rules.promised.end(),
                     [&](const PathGrant& grant) { return overlaps(grant.path); }) ||
         std::any_of(builtin_grants().begin(), builtin_grants().end(), [&](const BuiltinGrant& grant) {
           return !grant.promise.empty() && confinement.file_promises.has(grant.promise) && overlaps(grant.path);
         });
}

}  // namespace

void resolve_hidden_paths(const Policy& policy, const Target& target, Resolver& resolver, PathRules& rules,
                          Findings& findings) {
  Search search(policy, target, resolver, rules, findings);
  for (const OverlayRule& overlay : policy.overlays) search.spare(overlay.path);
  for (const auto& [key, rule] : policy.hide) {
    if (rule.spares) search.spare(rule);
  }
  for (const auto& [key, rule] : policy.hide) {
    if (!rule.spares) search.hide(key, rule);
  }
  if (rules.hidden.size() > kMaxRules) fail("hide matches more than the limit of {} paths", kMaxRules);
}

void hide_implicitly(const std::string& path, const char* reason, Resolver& resolver, PathRules& rules,
                     bool even_if_missing) {
  const ResolvedPath found = resolver.resolve(path);
  if ((found.exists() || (even_if_missing && found.is_missing())) && !has_written_rule(rules, found.path))
    add_hidden({found, {reason}}, rules);
}

bool is_exposed(std::string_view path, const PathRules& rules, const ProcessPlan& process) {
  return !process.confinement.path_rules || process.layers.handled.fs == 0 ||
         !permissions_at(rules.granted, path).empty() || overlaps_promised_files(path, rules, process.confinement);
}

}  // namespace sbx
