#include "box/policy.hpp"

#include <algorithm>

#include "box/document.hpp"
#include "host/local.hpp"
#include "plan/project.hpp"
#include "policy/keys.hpp"
#include "policy/loader.hpp"
#include "policy/path_text.hpp"
#include "policy/words.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::box {
namespace {

using json::Value;

void refuse_if_forbidden(const std::string& path, const std::vector<std::string>& sbxs_own, Resolver& resolver) {
  if (is_home_or_above(path, resolver))
    fail("{} is the home directory or above it, which a box exists to keep apart; grant a project", path);
  for (const std::string& own : sbxs_own) {
    if (is_within(path, own)) fail("{} is among sbx's own files, which no box may reach", path);
  }
}

// Were they merged with the rest, they would start wherever the box is launched.
std::vector<HideRule> take_relative_hide_rules(Value& document, const std::string& file) {
  std::vector<HideRule> relative;
  for (Value& member : document.children) {
    if (member.key == "filter" || member.key == "share") {
      std::erase_if(member.children, [&](const Value& item) {
        Policy alone;
        PolicyLoader(alone).merge_box_definition(Value::object().add(member.key, Value::object().add(item.key, item)),
                                                 file);
        const bool is_relative = !alone.hide.empty() && !alone.hide.begin()->second.relative.empty();
        if (is_relative) relative.push_back(alone.hide.begin()->second);
        return is_relative;
      });
    }
    if (member.key != "hide") continue;
    std::erase_if(member.children, [&](const Value& item) {
      if (item.type != Value::Type::string) return false;
      HideRule rule = parse_hide_rule(item.text);
      rule.relative = PathExpander(this_machine(), file).expand(rule.path, true).value_or("/");
      rule.origin = {text_of("{}:{}", file, item.line), Origin::Source::box_definition};
      rule.optional = true;
      if (!rule.relative.starts_with('/')) relative.push_back(rule);
      return !rule.relative.starts_with('/');
    });
  }
  return relative;
}

void hide_in_every_project(const Box& box, const std::vector<HideRule>& relative, Policy& policy) {
  if (relative.empty()) return;
  const auto grants = grants_of(box);
  bool has_other_patterns = false;
  for (auto& [key, rule] : policy.hide) {
    if (rule.origin.source != Origin::Source::box_definition) continue;
    const bool is_twin = std::any_of(relative.begin(), relative.end(), [&, &rule = rule](const HideRule& other) {
      const std::string tail = join_path("/", other.relative);
      return other.pattern == rule.pattern && (tail == "/" || rule.path.ends_with(tail));
    });
    has_other_patterns = has_other_patterns || (!is_twin && !rule.spares && !rule.pattern.empty());
    // The box outlasts the directory that it was made in.
    if (is_twin && std::none_of(grants.begin(), grants.end(),
                                [&path = rule.path](const auto& grant) { return is_within(path, grant.first); }))
      rule.optional = true;
  }
  const auto named = policy.hide;
  for (const auto& [project, access] : grants) {
    if (problem_with_grant(project)) continue;
    for (HideRule rule : relative) {
      // An exception would also hold for patterns that were never meant to have one there.
      if (rule.spares && (has_other_patterns || rule.relative.find("..") != std::string::npos)) continue;
      rule.path = join_path(project, rule.relative);
      policy.add_hide(std::move(rule));
    }
  }
  // A rule that names a path in full wins.
  for (const auto& [key, rule] : named) policy.add_hide(rule);
}

Policy stored_policy(const Value& document, const std::string& name) {
  Policy policy;
  PolicyLoader(policy).merge_profile("workspace");
  PolicyLoader(policy).merge_box_definition(document, definition_of(name));
  return policy;
}

// Programs go where the box can keep them, and nothing points at the user's own directories.
void set_up_variables(const Box& box, const std::string& home, VariableRules& env) {
  const auto set_unless_chosen = [&](const std::string& name, const std::string& value) {
    env.set.try_emplace(name, value);
  };
  env.unset.insert({"XDG_*_HOME", "npm_config_prefix"});
  set_unless_chosen("PATH", text_of("{0}/.local/bin:{0}/bin:{1}", home, variable("PATH").value_or("/usr/bin:/bin")));
  set_unless_chosen("NPM_CONFIG_PREFIX", home + "/.local");
  set_unless_chosen("SBX_BOX", box.name);
  if (box.user.empty()) return;
  for (const char* name : {"USER", "LOGNAME"}) set_unless_chosen(name, box.user);
}

}  // namespace

std::string grantable(const std::string& directory) {
  Resolver resolver(this_machine());
  const ResolvedPath found = resolver.resolve(absolute(directory));
  if (!found.is_directory() || found.per_process)
    fail("{}: {}", directory, found.exists() ? "not a directory" : error_text(found.error));
  refuse_if_forbidden(found.path, own_directories(), resolver);
  return found.path;
}

std::optional<std::string> problem_with_grant(const std::string& path) {
  const ResolvedPath found = resolve_path(path);
  if (!found.links.empty()) return text_of("{} has become a symlink, which is not followed", found.links[0].path);
  if (!found.is_directory()) return text_of("{} is no longer a directory", path);
  return std::nullopt;
}

// In the order in which the planner lets one rule win over another.
std::map<std::string, Access> grants_of(const Box& box) {
  const Policy policy = stored_policy(box.policy, box.name);
  std::map<std::string, Access> grants;
  const auto add = [&](const PathEntry& entry, Access access) {
    if (entry.origin.source == Origin::Source::box_definition) grants[entry.path] = access;
  };
  for (const auto& [path, writable] : box.projects) grants[path] = Access::write;
  for (const PathRule& rule : policy.paths.value_or(std::vector<PathRule>()))
    add(rule, rule.permissions.has_any(kModifying) ? Access::write : Access::read);
  for (const auto& [path, writable] : box.projects) {
    if (!writable) grants[path] = Access::read;
  }
  for (const OverlayRule& rule : policy.overlays) {
    const Access access = rule.retention == Retention::keep ? Access::copy_on_write : Access::scratch;
    add(rule, access);
    for (auto& [path, granted] : grants) {
      if (granted == Access::write && is_beneath(path, rule.path)) granted = access;
    }
  }
  for (const PathEntry& entry : policy.writable) add(entry, Access::write);
  return grants;
}

Policy policy_of(const Box& box) {
  const std::vector<std::string> sbxs_own = own_directories();
  Resolver resolver(this_machine());
  Value document = box.policy;
  const std::vector<HideRule> relative = take_relative_hide_rules(document, definition_of(box.name));
  Policy policy = stored_policy(document, box.name);
  const std::string home = home_directory().value_or("/");

  // Whatever the profiles say, the user's toolchains and the working directory are not the box's.
  policy.projects.clear();
  policy.find_repository = false;
  std::erase_if(policy.paths.value(), [&](const PathRule& rule) {
    return rule.origin.is_builtin() && rule.permissions.has(Permission::execute) && is_within(rule.path, home);
  });
  for (const auto& [path, writable] : box.projects) {
    if (problem_with_grant(path)) continue;
    const PathEntry entry{path, false, {"box " + box.name, Origin::Source::box_project}, true};
    writable ? policy.projects.push_back(entry) : policy.add_rule({entry, kReadExecute});
    refuse_if_forbidden(path, sbxs_own, resolver);
  }
  for_each_grant(policy, [&](PathEntry& entry) {
    if (entry.origin.source != Origin::Source::box_definition) return;
    entry.is_literal = true;
    refuse_if_forbidden(entry.path, sbxs_own, resolver);
  });
  hide_in_every_project(box, relative, policy);
  for (const std::string& own : sbxs_own) policy.add_hide({{{own, true, {"box " + box.name}}}});
  policy.private_root = policy.pid_namespace = true;
  policy.home = HomeMode::empty;
  policy.box = box.name;
  policy.persistent_home = home_of(box.name);
  if (!box.user.empty()) policy.uid = box.user;
  policy.maps_projects = !box.user.empty();
  set_up_variables(box, home, policy.env);
  return policy;
}

}  // namespace sbx::box
