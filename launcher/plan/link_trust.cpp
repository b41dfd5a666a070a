#include "plan/link_trust.hpp"

#include <algorithm>

#include "plan/project.hpp"

namespace sbx {
namespace {

// Any repository may have been some sandbox's project. A link that stays inside it shows nothing new to that one.
bool leads_out_of_a_work_tree(const Symlink& link, const std::string& target, Resolver& resolver) {
  for (std::string above(parent_of(link.path)); !is_home_or_above(above, resolver);
       above = std::string(parent_of(above))) {
    if (resolver.machine().link_status_of(above + "/.git")) return !is_within(target, above);
  }
  return false;
}

bool is_in_sbxs_files(const Symlink& link, Resolver& resolver) {
  const auto holds_it = [&](const std::optional<std::string>& directory) {
    return directory && is_beneath(link.path, resolver.resolve(*directory).path);
  };
  return holds_it(resolver.machine().state_directory()) || holds_it(resolver.machine().data_directory());
}

bool can_be_replaced(const Symlink& link, const Policy& policy, const PathRules& rules, Resolver& resolver) {
  const auto home = resolver.machine().home_directory();
  if (policy.home != HomeMode::host && home && is_beneath(link.path, resolver.resolve(*home).path))
    return writable_ancestor(rules.granted, link.path) != nullptr;
  return replaceable_link({.links = {link}}, policy, rules) != nullptr;
}

}  // namespace

const Symlink* doubtful_link(const ResolvedPath& path, const Policy& policy, const PathRules& rules,
                             Resolver& resolver) {
  const auto found = std::find_if(path.links.begin(), path.links.end(), [&](const Symlink& link) {
    const auto status = resolver.machine().link_status_of(link.path);
    return !status || (status->st_uid != 0 && status->st_uid != resolver.machine().own_account().uid) ||
           can_be_replaced(link, policy, rules, resolver) || is_in_sbxs_files(link, resolver) ||
           leads_out_of_a_work_tree(link, path.path, resolver);
  });
  return found != path.links.end() ? &*found : nullptr;
}

}  // namespace sbx
