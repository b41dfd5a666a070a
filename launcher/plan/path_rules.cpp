#include "plan/path_rules.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "confine/builtin_grants.hpp"
#include "host/glob.hpp"
#include "plan/hiding.hpp"
#include "plan/planted_links.hpp"
#include "plan/project.hpp"
#include "plan/system_files.hpp"
#include "util/error.hpp"

namespace sbx {
namespace {

void add_written(const PathRule& rule, Purpose purpose, Resolver& resolver, PathRules& rules) {
  PathGrant grant{resolver.resolve(rule.path),   rule.permissions, Grantor::rule,
                  !only_lists(rule.permissions), rule.optional,    rule.origin};
  if (rule.create_if_missing && grant.error == ENOENT && !grant.per_process) {
    if ((grant.path + '/').find("/../") != std::string::npos) require_unless_optional(rule, grant);
    if (purpose == Purpose::rehearsal) return;
    rules.to_create.push_back(grant.path);
    grant.error = 0;
    grant.mode = S_IFDIR;
  }
  if (!require_unless_optional(rule, grant)) return rules.skipped.push_back(std::move(grant));

  if (only_lists(grant.permissions)) return add_up(rules.granted, std::move(grant));
  const auto [slot, fresh] = rules.granted.try_emplace(grant.path);
  if (!fresh) {
    grant.links.insert(grant.links.end(), slot->second.links.begin(), slot->second.links.end());
    rules.overridden.push_back(std::move(slot->second));
  }
  slot->second = std::move(grant);
}

// A sandbox may have made the matches, so none may be, or run through, a link.
void add_matches(const PathRule& rule, Purpose purpose, Resolver& resolver, PathRules& rules) {
  const Machine& machine = resolver.machine();
  PathRule match = rule;
  const auto& [base, pattern] = rule.as_pattern.value();
  match.path = base;
  if (pattern.empty()) return add_written(match, purpose, resolver, rules);
  bool has_any = false;
  for (const std::string& path : certain_matches(machine, base, pattern)) {
    const ResolvedPath found = resolver.resolve(match.path = path);
    if (!found.exists() || (found.is_directory() && !machine.permits(path, X_OK))) continue;
    has_any = true;
    const auto earlier = rules.granted.find(found.path);
    const bool is_named = earlier != rules.granted.end() && !earlier->second.is_match;
    add_written(match, purpose, resolver, rules);
    rules.granted.at(found.path).is_match = !is_named;
  }
  if (!has_any && !rule.optional)
    fail("{}: nothing matches {}; mark the rule with ? if that may be so", rule.origin.label, rule.path);
}

// A link of that very name is no file of the user's choosing: a sandbox could plant one to take the pattern's place.
bool is_meant_as_pattern(const PathRule& rule, Resolver& resolver) {
  if (!rule.as_pattern) return false;
  const ResolvedPath very = resolver.resolve(rule.path);
  return !very.exists() || very.links.size() > resolver.resolve(rule.as_pattern->first).links.size();
}

// A suffix as in out.txt, and not as in .cache, conf.d or node-22.1.
bool is_named_like_a_file(std::string_view path) {
  const std::string_view name = base_name(path);
  const size_t dot = name.rfind('.');
  return dot != std::string_view::npos && dot > 0 && !name.ends_with(".d") &&
         name.find_first_not_of("0123456789", dot + 1) != std::string_view::npos;
}

// Of the flags that grant, only -v has a place for the mark.
std::string_view advice_for_missing(const Origin& origin) {
  if (origin.source != Origin::Source::flag) return "; create it, or mark the rule with ? if it may be missing";
  if (origin.label == "-v") return "; create it, or put ? after the letters if it may be missing, as in -v 'r?:PATH'";
  return origin.label == "--ro" ? "; create it, or use -v 'rx?:PATH' if it may be missing" : "; create it";
}

}  // namespace

void add_unless_ruled(GrantsByPath& granted, const PathGrant& grant) {
  const auto [slot, fresh] = granted.try_emplace(grant.path, grant);
  if (!fresh && only_lists(slot->second.permissions)) slot->second = grant;
}

void add_up(GrantsByPath& granted, PathGrant grant) {
  const auto [slot, fresh] = granted.try_emplace(grant.path, grant);
  if (fresh) return;
  slot->second.permissions |= grant.permissions;
  slot->second.always_real |= grant.always_real;
  slot->second.written |= grant.written;
  slot->second.links.insert(slot->second.links.end(), grant.links.begin(), grant.links.end());
}

bool require_directory(const PathEntry& entry, const ResolvedPath& resolved) {
  if (!require_unless_optional(entry, resolved)) return false;
  if (!resolved.is_directory()) fail("{}: {} is not a directory", entry.origin.label, entry.path);
  return true;
}

bool require_unless_optional(const PathEntry& entry, const ResolvedPath& resolved) {
  if (entry.is_literal && !resolved.links.empty())
    fail("{}: {} has become a symlink, which is not followed", entry.origin.label, resolved.links[0].path);
  if (resolved.exists()) return true;
  if (entry.optional && (resolved.is_missing() || resolved.error == EACCES)) return false;
  if (resolved.is_missing() && entry.origin.source == Origin::Source::document &&
      entry.path.find("/$") != std::string::npos)
    fail("{}: {}: {}; a variable is written as ${{NAME}}", entry.origin.label, entry.path, error_text(resolved.error));
  fail("{}: {}: {}{}", entry.origin.label, entry.path, error_text(resolved.error),
       resolved.is_missing() ? advice_for_missing(entry.origin) : "");
}

PathRules resolve_path_rules(const Policy& policy, Promises file_promises, Resolver& resolver, Purpose purpose) {
  PathRules rules{file_promises};
  for (const PathEntry& project : policy.projects) add_project(policy, project, resolver, rules);
  if (policy.paths) {
    for (const PathRule& rule : *policy.paths)
      (is_meant_as_pattern(rule, resolver) ? add_matches : add_written)(rule, purpose, resolver, rules);
  }
  // A private root can be listed anyway, and any rule for it would bring the host's back.
  if (policy.private_root && only_lists(permissions_at(rules.granted, "/"))) rules.granted.erase("/");
  if (policy.system) add_system(resolver, rules.granted);
  for (const PathEntry& entry : policy.writable) {
    PathGrant grant{
        resolver.resolve(entry.path), kAllPermissions, Grantor::rule, true, entry.optional, entry.origin, true};
    if (require_unless_optional(entry, grant)) add_up(rules.granted, std::move(grant));
  }
  add_found_repositories(policy, resolver, rules);
  if (const auto directory = resolver.machine().temporary_directory();
      directory && file_promises.has(Promise::tmppath)) {
    PathGrant grant{resolver.resolve(*directory), kReadWriteCreate, Grantor::promise, false, true, {"tmppath"}};
    if (grant.is_directory() && grant.path != "/") rules.promised.push_back(std::move(grant));
  }
  return rules;
}

PathRules resolve_all_rules(const Policy& policy, const Target& target, Promises file_promises, Resolver& resolver,
                            Findings& findings) {
  PathRules rules = resolve_path_rules(policy, file_promises, resolver, target.purpose);
  // Before hiding, which withdraws a rule that leads to a hidden path and would leave nothing to see.
  check_planted_links(policy, rules, resolver, findings);
  resolve_hidden_paths(policy, target, resolver, rules, findings);
  add_project_guards(policy, resolver, rules);
  for (const std::string& path : rules.to_create) {
    if (!is_named_like_a_file(path)) continue;
    findings.warnings.push_back(text_of(
        "--rw makes the missing {} a directory; if you meant a file, rmdir and touch it, and launch again", path));
  }
  return rules;
}

const PathGrant* writable_ancestor(const GrantsByPath& granted, std::string_view path) {
  while (path != "/") {
    const auto found = granted.find(path = parent_of(path));
    if (found != granted.end() && found->second.modifies()) return &found->second;
  }
  return nullptr;
}

Permissions permissions_without_a_rule(const Policy& policy) {
  if (policy.has_path_rules() || policy.private_root) return {};
  return policy.readonly_root ? kReadExecute : kAllPermissions;
}

// A read-only rule around the link is no excuse, because that rule may itself have been redirected.
const Symlink* replaceable_link(const ResolvedPath& path, const Policy& policy, const PathRules& rules) {
  const auto found = std::find_if(path.links.begin(), path.links.end(), [&](const Symlink& link) {
    const Permissions around = permissions_at(rules.granted, parent_of(link.path));
    return (around | permissions_without_a_rule(policy)).has(Permission::create) ||
           (!policy.private_tmp && promised_writable_above(link.path, rules));
  });
  return found != path.links.end() ? &*found : nullptr;
}

std::optional<std::string> promised_writable_above(std::string_view path, const PathRules& rules) {
  std::optional<std::string> outermost;
  const auto consider = [&](std::string_view directory, Permissions permissions) {
    if (!permissions.has(Permission::create) || !is_beneath(path, directory)) return;
    if (!outermost || directory.size() < outermost->size()) outermost = directory;
  };
  for (const PathGrant& grant : rules.promised) consider(grant.path, grant.permissions);
  for (const BuiltinGrant& grant : builtin_grants()) {
    if (rules.file_promises.has(grant.promise)) consider(grant.path, grant.permissions);
  }
  return outermost;
}

Permissions permissions_at(const GrantsByPath& granted, std::string_view path) {
  Permissions permissions;
  for (;; path = parent_of(path)) {
    if (const auto found = granted.find(path); found != granted.end()) permissions |= found->second.permissions;
    if (path == "/") return permissions;
  }
}

}  // namespace sbx
