#include "changes/snapshots.hpp"

#include <algorithm>

#include "changes/project.hpp"
#include "changes/snapshot.hpp"
#include "host/local.hpp"
#include "plan/overlays.hpp"
#include "plan/project.hpp"
#include "util/files.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::changes {
namespace {

template <typename Predicate>
bool has_grant(const PathRules& rules, Predicate wanted) {
  return std::any_of(rules.granted.begin(), rules.granted.end(), [&](const auto& rule) { return wanted(rule.second); });
}

bool is_overlaid(const std::string& directory, const Policy& policy, const PathRules& rules, Resolver& resolver) {
  const auto overlays = overlay_targets(policy, resolver);
  const auto covers = [&](const OverlayTarget& overlay) {
    return !overlay.is_home && is_within(directory, overlay.path);
  };
  return std::any_of(overlays.begin(), overlays.end(), covers) && !has_grant(rules, [&](const PathGrant& grant) {
           return grant.always_real && (is_within(grant.path, directory) || is_within(directory, grant.path));
         });
}

bool is_writable(const std::string& directory, const Policy& policy, const PathRules& rules) {
  return (permissions_without_a_rule(policy) | permissions_at(rules.granted, directory)).has_any(kModifying) ||
         has_grant(rules, [&](const PathGrant& grant) { return grant.modifies() && is_within(grant.path, directory); });
}

// The projects, or else the directory that the program starts in.
std::vector<std::string> projects_to_record(const Policy& policy, const Target& target) {
  Resolver resolver(this_machine());
  const PathRules rules = resolve_path_rules(policy, {}, resolver, target.purpose);
  std::set<std::string> projects;
  for (const auto& [path, grant] : rules.granted) {
    // A box also has the directories that it was made with.
    const bool is_from_box = grant.origin.source == Origin::Source::box_definition && grant.modifies();
    if (is_from_box && grant.is_directory() && status_of(path)) projects.insert(path);
  }
  for (const PathEntry& project : policy.projects) {
    if (const ResolvedPath found = resolver.resolve(project.path); found.is_directory()) projects.insert(found.path);
  }
  const bool has_projects = !policy.projects.empty() || !policy.box.empty();
  if (!has_projects)
    projects.insert(
        resolver.resolve(target.directory.value_or(policy.cwd ? policy.cwd->path : working_directory())).path);
  std::vector<std::string> real;
  for (const std::string& path : projects) {
    if (is_overlaid(path, policy, rules, resolver)) continue;
    if (!has_projects) require_project(path);
    if (is_writable(path, policy, rules)) {
      real.push_back(path);
    } else if (!has_projects) {
      fail("snapshot: nothing in {} is writable; start in the project, or name it with --project", path);
    }
  }
  return real;
}

}  // namespace

void require_project(const std::string& directory) {
  Resolver resolver(this_machine());
  if (is_home_or_above(directory, resolver))
    fail("snapshot: {} is the home directory or above it; start in a project's own directory", directory);
}

void Snapshots::prepare(const Policy& policy, Target& target, const run::Warn& warn) {
  if (target.purpose == Purpose::rehearsal) return;
  projects_ = projects_to_record(policy, target);
  warn_ = &warn;
  for (const std::string& word : target.command) command_.append(command_.empty() ? "" : " ").append(shell_word(word));
  // Only what exists can be hidden.
  make_directories(directory_of(Area::history), S_IRWXU);
}

void Snapshots::before_start() {
  for (const std::string& project : std::exchange(projects_, {})) take_snapshot(project, command_, *warn_);
}

}  // namespace sbx::changes
