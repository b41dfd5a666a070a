#include "plan/hiding.hpp"

#include <fcntl.h>

#include <algorithm>

#include "confine/builtin_grants.hpp"
#include "host/glob.hpp"
#include "plan/project.hpp"
#include "policy/loader.hpp"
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
  HiddenPath& merged = slot->second;
  if (merged.yields && !hidden.yields) std::tie(merged.origin, merged.rule) = std::tie(hidden.origin, hidden.rule);
  merged.has_stand_in = (merged.has_stand_in || merged.yields) && (hidden.has_stand_in || hidden.yields) &&
                        (merged.has_stand_in || hidden.has_stand_in);
  merged.is_match = merged.is_match && hidden.is_match;
  merged.yields = merged.yields && hidden.yields;
}

class Search {
 public:
  Search(const Policy& policy, const Target& target, Resolver& resolver, PathRules& rules, Findings& findings)
      : policy_(policy), target_(target), resolver_(resolver), rules_(rules), findings_(findings) {}

  // An overlay's own path, whose links have been judged already.
  void spare(const std::string& path) { spared_.insert(resolver_.resolve(path).path); }

  void spare(const HideRule& rule) {
    for (const std::string& path : paths_of(rule)) {
      const ResolvedPath found = resolver_.resolve(path);
      const Symlink* const link = replaceable_link(found, policy_, rules_);
      if (link == nullptr) spared_.insert(found.path);
      if (link != nullptr) doubted_.try_emplace(found.path, link->path);
    }
  }

  void hide(const std::string& key, const HideRule& rule) {
    key_ = key;
    has_stand_in_ = !std::holds_alternative<std::monostate>(rule.stand_in);
    yields_ = rule.pattern == "*" && join_path("/", rule.path) == home_;
    const ResolvedPath base = resolver_.resolve(rule.path);
    if (rule.optional && base.is_missing() && base.links.empty() && is_beneath(base.path, closed_)) return;
    if (has_stand_in_ && rule.origin.is_builtin() && is_granted_by_user(base.path, rule)) return;
    if (has_stand_in_ && base.error == ELOOP) return hide_link_itself(rule);
    if (base.per_process) fail("{}: {} differs for each process, so it cannot be hidden", rule.origin.label, rule.path);
    if (base.error == EACCES) return hide_closed_ancestor(base.path, rule.origin);
    if (!base.exists() && !(rule.optional && base.is_missing())) {
      return findings_.unenforced.push_back(
          {text_of("hide {} ({})", rule.path, rule.origin.label),
           {error_text(base.error), "create it or end the path with ? if it may be missing"}});
    }
    if (rule.pattern.empty() && !has_stand_in_ && !has_grant_within(base.path)) closed_ = base.path;
    if (rule.pattern.empty()) return add_hidden({base, rule.origin, key, false, false, has_stand_in_}, rules_);
    if (!has_stand_in_) hide_matches_in_overlays(base.path, rule);
    if (!base.exists()) return;
    const std::vector<std::string> matches = expand_pattern(resolver_.machine(), base.path, rule.pattern);
    for (const std::string& match : matches) hide_match(match, base.path, rule.origin);
    if (rule.pattern.find('/') == std::string::npos) note_entry_pattern(base.path, rule.pattern, matches);
  }

  // The rule, and what it means in the rest of a work tree that has come into view, if it was written for the project.
  template <typename Action>
  void wherever_it_holds(const HideRule& rule, Action action) {
    action(rule);
    if (rule.relative.empty() || rule.relative.find("..") != std::string::npos) return;
    for (const PathGrant& work_tree : rules_.found) {
      if (work_tree.modifies() || !work_tree.is_directory()) continue;
      HideRule repeated = rule;
      repeated.path = join_path(work_tree.path, rule.relative);
      repeated.optional = true;
      const auto holds_grant = [&](const auto& entry) {
        return entry.second.is_project && is_within(entry.first, repeated.path);
      };
      if (!rule.pattern.empty() || std::ranges::none_of(rules_.granted, holds_grant)) action(repeated);
    }
  }

  // To be called when all else is hidden, which takes precedence.
  void note_shown_files(const std::string& key, const HideRule& rule) {
    for (const std::string& named : paths_of(rule)) {
      const std::string path = join_path(resolver_.resolve(parent_of(named)).path, base_name(named));
      if (is_hidden_for_good(path, rules_) || (rule.origin.is_builtin() && is_granted_by_user(path, rule))) continue;
      const ResolvedPath original = resolver_.resolve(named);
      if (!rule.pattern.empty() && (spared_.contains(original.path) || is_granted(original.path))) continue;
      if (std::ranges::find(rules_.shown, path, &ShownFile::path) != rules_.shown.end()) continue;
      rules_.shown.push_back(
          {named, path, original.path, key, rule.stand_in, is_hidden_for_good(original.path, rules_)});
    }
  }

 private:
  std::vector<std::string> paths_of(const HideRule& rule) const {
    return rule.pattern.empty() ? std::vector{rule.path} : expand_pattern(resolver_.machine(), rule.path, rule.pattern);
  }

  bool has_grant_within(const std::string& path) const {
    const auto grant = rules_.granted.lower_bound(path);
    return grant != rules_.granted.end() && is_within(grant->first, path);
  }

  // Whoever grants an agent's directory, as in --rw ~/.claude, means the real files. Whoever grants more does not.
  bool is_granted_by_user(std::string_view path, const HideRule& rule) const {
    const auto grant = has_users_grants_ ? find_enclosing(rules_.granted, path) : rules_.granted.end();
    const bool is_entry = rule.pattern.empty() || rule.pattern == "*";
    return grant != rules_.granted.end() && grant->second.written && !grant->second.is_project &&
           !grant->second.is_match && !grant->second.origin.is_builtin() &&
           (grant->first == path || (is_entry && grant->first == parent_of(path))) &&
           !is_home_or_above(grant->first, resolver_);
  }

  void hide_link_itself(const HideRule& rule) {
    const ResolvedPath parent = resolver_.resolve(parent_of(rule.path));
    const std::string path = join_path(parent.path, base_name(rule.path));
    if (parent.is_directory()) add_hidden({{path, 0, ELOOP}, rule.origin, key_, false, false, true}, rules_);
  }

  // A rule that names the path wins over a pattern. One that only matches it wins over ~/* alone.
  bool is_granted(std::string_view path) const {
    return has_written_rule(rules_, path) && (yields_ || !rules_.granted.find(path)->second.is_match);
  }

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
    rules_.entry_patterns.push_back({directory, pattern, std::move(settled), has_stand_in_});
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
    if (!found.exists() || found.per_process || spared_.contains(found.path) || is_granted(found.path)) return;
    if (!found.links.empty() && has_rules_of_its_own(found, base)) return;
    add_hidden({found, origin, key_, true, yields_, has_stand_in_}, rules_);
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
          add_hidden({{path, 0, ENOENT}, rule.origin, key_, true, yields_}, rules_);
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
  const std::optional<std::string> home_ = resolver_.machine().home_directory();
  const bool has_users_grants_ = std::ranges::any_of(
      rules_.granted, [](const auto& entry) { return entry.second.written && !entry.second.origin.is_builtin(); });
  std::string closed_ = "/dev/null";  // the last path that was hidden with all in it

  // Of the rule at hand.
  std::string key_;
  bool has_stand_in_ = false;
  bool yields_ = false;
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
  for (const PathPattern& rule : policy.transcripts) search.spare(HideRule{{PathEntry(rule)}});
  const auto is_shown = [](const HideRule& rule) {
    return std::holds_alternative<Filter>(rule.stand_in) || std::holds_alternative<Login>(rule.stand_in);
  };
  for (const bool spares : {true, false}) {
    for (const auto& [key, rule] : policy.hide) {
      if (rule.spares != spares || is_shown(rule)) continue;
      search.wherever_it_holds(rule, [&, &key = key, &rule = rule](const HideRule& placed) {
        spares ? search.spare(placed) : search.hide(&placed == &rule ? key : placed.key(), placed);
      });
    }
  }
  for (const auto& [key, rule] : policy.hide) {
    if (is_shown(rule))
      search.wherever_it_holds(rule, [&, &key = key](const HideRule& placed) { search.note_shown_files(key, placed); });
  }
  for (const auto& [key, rule] : policy.hide) {
    if (std::holds_alternative<Filter>(rule.stand_in))
      search.wherever_it_holds(rule, [&, &key = key](const HideRule& placed) { search.hide(key, placed); });
  }
  if (rules.hidden.size() > kMaxRules) fail("hide matches more than the limit of {} paths", kMaxRules);
}

void hide_implicitly(const std::string& path, const char* reason, Resolver& resolver, PathRules& rules,
                     bool even_if_missing) {
  const ResolvedPath found = resolver.resolve(path);
  if ((found.exists() || (even_if_missing && found.is_missing())) && !has_written_rule(rules, found.path))
    add_hidden({found, {reason}}, rules);
}

void refuse_planted_output(std::string_view flag, const ResolvedPath& file, const Policy& policy, bool is_audited,
                           const Machine& machine, const PathRules& rules) {
  for (const Symlink& link : file.links) {
    const std::string directory(parent_of(link.path));
    // Root may write / too, where the system has links of its own, such as /lib and /var/run.
    const bool is_systems = directory == "/" || link.path == "/var/run" || is_within(directory, "/dev");
    if ((is_audited || replaceable_link({.links = {link}}, policy, rules) != nullptr) && !is_systems &&
        machine.permits(directory, W_OK))
      fail("{}: {} is a link that this sandbox could have made; name the real path, {}", flag, link.path, file.path);
  }
}

void protect_log(const std::string& path, const Policy& policy, const ProcessPlan& process, Resolver& resolver,
                 PathRules& rules) {
  const ResolvedPath log = resolver.resolve(path);
  refuse_planted_output("--log", log, policy, process.is_audited(), resolver.machine(), rules);
  if (has_written_rule(rules, log.path) && rules.granted.at(log.path).modifies())
    fail("--log: {} grants the log for writing", rules.granted.at(log.path).origin.label);
  const Confinement& confinement = process.confinement;
  const bool may_change_files =
      confinement.permits(Promise::wpath) || confinement.permits(Promise::cpath) || !confinement.allowed_calls.empty();
  const Permissions granted = permissions_at(rules.granted, log.path) | permissions_without_a_rule(policy);
  const bool could_be_drained = S_ISFIFO(log.mode) && (granted.has(Permission::read) || !policy.has_path_rules());
  if (!process.is_audited() && !(may_change_files && granted.has_any(kModifying)) && !could_be_drained &&
      !promised_writable_above(log.path, rules))
    return;
  add_hidden({log, {kLogFlag}}, rules);
  // Rotation appends a number or a date.
  const std::string directory(parent_of(log.path));
  for (const auto& entry : resolver.machine().list_entries(directory).value_or(std::vector<DirectoryEntry>())) {
    std::string_view rest = entry.name;
    if (!take_prefix(rest, base_name(log.path)) || !(take_prefix(rest, ".") || take_prefix(rest, "-")) ||
        rest.find_first_of("0123456789") != 0)
      continue;
    const ResolvedPath rotated = resolver.resolve(join_path(directory, entry.name));
    if (S_ISREG(rotated.mode) && rotated.links.empty()) add_hidden({rotated, {kLogFlag}}, rules);
  }
}

void hide_original(const ShownFile& file, const HideRule& rule, Resolver& resolver, PathRules& rules) {
  ResolvedPath found = resolver.resolve(rule.path);
  if (found.error == ELOOP) found = {file.path, 0, ELOOP};
  add_hidden({found, rule.origin, file.rule, false, false, true}, rules);
}

bool is_hidden_for_good(std::string_view path, const PathRules& rules) {
  for (; path != "/"; path = parent_of(path)) {
    const auto hidden = rules.hidden.find(path);
    if (hidden != rules.hidden.end() && !hidden->second.yields) return true;
    if (has_written_rule(rules, path) && !rules.granted.find(path)->second.is_project) return false;
  }
  return false;
}

bool open_up(const std::string& path, const Machine& machine, const std::set<std::string, PathOrder>& spared,
             PathRules& rules) {
  constexpr size_t kMostBeside = 512;
  for (auto found = rules.hidden.end(); (found = find_enclosing(rules.hidden, path)) != rules.hidden.end();) {
    const HiddenPath around = found->second;
    const auto entries = around.path == path ? std::vector<DirectoryEntry>() : machine.list_entries(around.path);
    if (!around.yields || !entries || entries->size() > kMostBeside) return false;
    rules.hidden.erase(found);
    if (around.path == path) continue;
    std::set<std::string> settled;
    for (const auto& [name, type] : *entries) {
      const std::string beside = join_path(around.path, name);
      settled.insert(name);
      // A link shows no more than its target does.
      if (!S_ISLNK(type) && !has_written_rule(rules, beside) && !spared.contains(beside))
        rules.hidden.try_emplace(beside, HiddenPath{{beside, type}, around.origin, around.rule, true, true});
    }
    for (const char* pattern : {"*", ".*"}) rules.entry_patterns.push_back({around.path, pattern, settled});
  }
  return true;
}

void hide_what_hidden_directories_link_to(Resolver& resolver, PathRules& rules) {
  // Enough for those that hold keys. A browser's has thousands.
  constexpr size_t kMostListed = 12;
  // The links in there are what sandboxes have made.
  const std::string store = resolver.resolve(resolver.machine().state_directory().value_or("/")).path;
  std::vector<HiddenPath> targets;
  for (const auto& [path, hidden] : rules.hidden) {
    if (hidden.is_match || hidden.has_stand_in || !hidden.is_directory() || path == store) continue;
    std::vector<std::string> directories{path};
    for (size_t index = 0; index < std::min(directories.size(), kMostListed); ++index) {
      const std::string directory = directories[index];
      for (const auto& [name, type] :
           resolver.machine().list_entries(directory).value_or(std::vector<DirectoryEntry>())) {
        if (S_ISDIR(type)) directories.push_back(join_path(directory, name));
        const ResolvedPath target = S_ISLNK(type) ? resolver.resolve(join_path(directory, name)) : ResolvedPath();
        const auto is_around = [&](const PathEntry& followed) { return is_beneath(target.path, followed.path); };
        if ((S_ISREG(target.mode) || target.is_directory()) && !has_written_rule(rules, target.path) &&
            std::ranges::any_of(rules.followed, is_around))
          targets.push_back({{target.path, target.mode}, hidden.origin, hidden.rule});
      }
    }
  }
  for (const HiddenPath& target : targets) add_hidden(target, rules);
}

std::map<std::string, HiddenPath, PathOrder> known_credentials(Resolver& resolver) {
  if (!resolver.machine().home_directory()) return {};
  Policy lists;
  for (const char* name : {"credentials", "logins"})
    PolicyLoader(lists, resolver.machine()).merge_builtin_profile(name);
  PathRules rules;
  Findings ignored;
  resolve_hidden_paths(lists, {}, resolver, rules, ignored);
  return std::move(rules.hidden);
}

bool is_exposed(std::string_view path, const PathRules& rules, const ProcessPlan& process) {
  return !process.enforces_path_rules() || process.layers.handled.fs == 0 ||
         !permissions_at(rules.granted, path).empty() || overlaps_promised_files(path, rules, process.confinement);
}

}  // namespace sbx
