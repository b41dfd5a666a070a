#include "plan/link_trust.hpp"

#include <fcntl.h>

#include <algorithm>

#include "plan/project.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

// The home's dot-files, and what the policy treats like them. People keep no projects there but repositories.
bool is_among_settings(const std::string& path, const Policy& policy, Resolver& resolver) {
  const auto home = resolver.machine().home_directory();
  const std::string real_home = home ? resolver.resolve(*home).path : "";
  if (home && is_beneath(path, real_home)) {
    std::string_view rest = relative_to(path, real_home);
    const std::string_view top = take_field(rest, "/");
    const auto rule = policy.hide.find(join_path(*home, top));
    if (rest.empty() || top.starts_with('.') || (rule != policy.hide.end() && rule->second.spares)) return true;
  }
  return std::ranges::any_of(policy.follow, [&](const FollowRule& rule) {
    return rule.kind == Followed::caches && is_beneath(path, resolver.resolve(rule.path).path);
  });
}

// Any repository, and most other directories, may have been some sandbox's project. A pointer that stays inside shows
// nothing new to that one.
bool leads_out_of_a_project(const std::string& pointer, const std::string& target, const Policy& policy,
                            Resolver& resolver) {
  const std::string directory(parent_of(pointer));
  for (std::string above = directory; !is_home_or_above(above, resolver); above = std::string(parent_of(above))) {
    if (resolver.machine().link_status_of(above + "/.git")) return !is_within(target, above);
  }
  return !is_within(target, directory) && !is_home_or_above(directory, resolver) &&
         !is_among_settings(pointer, policy, resolver) && resolver.machine().permits(directory, W_OK);
}

bool is_in_sbxs_files(const std::string& path, Resolver& resolver) {
  const auto holds_it = [&](const std::optional<std::string>& directory) {
    return directory && is_beneath(path, resolver.resolve(*directory).path);
  };
  return holds_it(resolver.machine().state_directory()) || holds_it(resolver.machine().data_directory());
}

bool can_be_replaced(const std::string& path, const Policy& policy, const PathRules& rules, Resolver& resolver) {
  const auto grant = rules.granted.find(path);
  if (grant != rules.granted.end() && grant->second.modifies()) return true;
  const auto home = resolver.machine().home_directory();
  if (policy.home != HomeMode::host && home && is_beneath(path, resolver.resolve(*home).path))
    return writable_ancestor(rules.granted, path) != nullptr;
  return replaceable_link({.links = {{path}}}, policy, rules) != nullptr;
}

}  // namespace

bool is_doubtful(const std::string& pointer, const std::string& target, const Policy& policy, const PathRules& rules,
                 Resolver& resolver) {
  const auto status = resolver.machine().link_status_of(pointer);
  return !status || (status->st_uid != 0 && status->st_uid != resolver.machine().own_account().uid) ||
         can_be_replaced(pointer, policy, rules, resolver) || is_in_sbxs_files(pointer, resolver) ||
         leads_out_of_a_project(pointer, target, policy, resolver);
}

const Symlink* doubtful_link(const ResolvedPath& path, const Policy& policy, const PathRules& rules,
                             Resolver& resolver) {
  const auto found = std::ranges::find_if(
      path.links, [&](const Symlink& link) { return is_doubtful(link.path, path.path, policy, rules, resolver); });
  return found != path.links.end() ? &*found : nullptr;
}

}  // namespace sbx
