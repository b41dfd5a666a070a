#include "box/policy.hpp"

#include <algorithm>

#include "host/local.hpp"
#include "plan/project.hpp"
#include "policy/keys.hpp"
#include "policy/loader.hpp"
#include "policy/words.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::box {
namespace {

using json::Value;

template <typename Visit>
void for_each_grant(Policy& policy, Visit visit) {
  if (policy.paths) std::for_each(policy.paths->begin(), policy.paths->end(), visit);
  std::for_each(policy.writable.begin(), policy.writable.end(), visit);
  std::for_each(policy.overlays.begin(), policy.overlays.end(), visit);
}

bool comes_from_a_profile(const PathEntry& entry) { return entry.origin.source == Origin::Source::builtin_profile; }

void refuse_if_forbidden(const std::string& path, const std::vector<std::string>& sbxs_own, Resolver& resolver) {
  if (is_home_or_above(path, resolver))
    fail("{} is the home directory or above it, which a box exists to keep apart; grant a project", path);
  for (const std::string& own : sbxs_own) {
    if (is_within(path, own)) fail("{} is among sbx's own files, which no box may reach", path);
  }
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

Value document_for(const std::vector<std::string>& profiles, Policy options) {
  if (options.paths) std::erase_if(*options.paths, comes_from_a_profile);
  for_each_grant(options, [](PathEntry& entry) { entry.path = resolve_path(entry.path).path; });
  for (const PathRule& rule : options.paths.value_or(std::vector<PathRule>())) {
    if (rule.create_if_missing) make_directories(rule.path, ACCESSPERMS);
  }
  options.projects.clear();
  Value document = Value::object();
  document.add("extends", Value::strings(profiles));
  Value own = to_json(options);
  for (Value& member : own.children) document.children.push_back(std::move(member));
  if (!options.denied_by_flags.empty() && document.find("deny_promises") == nullptr) {
    document.add("deny_promises", Value::string(join(promise_names(options.denied_by_flags), " ")));
  }
  return document;
}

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

Policy policy_of(const Box& box) {
  const std::vector<std::string> sbxs_own = own_directories();
  Resolver resolver(this_machine());
  Policy policy;
  PolicyLoader(policy).merge_profile("workspace");
  PolicyLoader(policy).merge_box_definition(box.policy, definition_of(box.name));
  const std::string home = home_directory().value_or("/");

  // Whatever the profiles say, the user's home and the working directory are not the box's.
  policy.projects.clear();
  std::erase_if(policy.paths.value(),
                [&](const PathRule& rule) { return comes_from_a_profile(rule) && is_within(rule.path, home); });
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
  for (const std::string& own : sbxs_own) policy.add_hide({{own, true, {"box " + box.name}}});
  policy.private_root = policy.pid_namespace = true;
  policy.home = HomeMode::empty;
  policy.persistent_home = home_of(box.name);
  if (!box.user.empty()) policy.uid = box.user;
  policy.maps_projects = !box.user.empty();
  set_up_variables(box, home, policy.env);
  return policy;
}

}  // namespace sbx::box
