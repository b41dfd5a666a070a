#include "plan/project.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

// A sandbox has written the project before, so nothing in it is taken at its word.
class Project {
 public:
  Project(const Origin& origin, Resolver& resolver, PathRules& rules)
      : origin_(origin), resolver_(resolver), rules_(rules) {}

  void add(const ResolvedPath& directory) {
    grant(directory, kAllPermissions);
    const ResolvedPath git = resolver_.resolve(directory.path + "/.git");
    guard_links(git);
    if (!git.exists() || !is_beneath(git.path, directory.path)) return;
    if (git.is_directory()) return guard_repository(git.path, directory.path);
    guard(git.path, directory.path);
    follow_worktree(git.path);
  }

 private:
  void grant(const ResolvedPath& path, Permissions permissions) {
    rules_.granted.insert_or_assign(path.path,
                                    PathGrant{path, permissions, Grantor::rule, true, false, origin_, false, true});
  }

  void guard_links(const ResolvedPath& path) {
    rules_.guarded_links.insert(rules_.guarded_links.end(), path.links.begin(), path.links.end());
  }

  // A link that leads out would turn the guard into a grant.
  void guard(const std::string& path, const std::string& bounds) {
    const ResolvedPath found = resolver_.resolve(path);
    guard_links(found);
    if (found.exists() && is_beneath(found.path, bounds))
      rules_.guarded.push_back({found, kReadExecute, Grantor::rule, true, false, origin_});
  }

  void guard_repository(const std::string& repository, const std::string& bounds) {
    for (const char* name : {"/hooks", "/config"}) guard(repository + name, bounds);
    if (const std::string redirection = repository + "/commondir"; !resolver_.machine().link_status_of(redirection)) {
      rules_.git_redirections.push_back(redirection);
    }
  }

  // The path in one of git's one-line files.
  std::optional<ResolvedPath> pointer_in(const std::string& file, std::string_view prefix) {
    const std::string content = resolver_.machine().read_small_file(file).value_or("");
    std::string_view line = trim(content);
    if (!take_prefix(line, prefix) || line.empty()) return std::nullopt;
    ResolvedPath target = resolver_.resolve(join_path(parent_of(file), line));
    return target.exists() ? std::optional(std::move(target)) : std::nullopt;
  }

  void follow_worktree(const std::string& git_file) {
    const auto entry = pointer_in(git_file, "gitdir: ");
    if (!entry || base_name(parent_of(entry->path)) != "worktrees") return;
    const auto back = pointer_in(entry->path + "/gitdir", "");
    ResolvedPath repository = resolver_.resolve(parent_of(parent_of(entry->path)));
    if (!back || back->path != git_file || !resolver_.machine().status_of(repository.path + "/HEAD")) return;
    if (is_home_or_above(repository.path, resolver_)) return;
    repository.links = entry->links;
    grant(repository, kReadWriteCreate);
    rules_.repositories[std::string(parent_of(git_file))] = repository.path;
    guard_repository(repository.path, repository.path);
    for (const char* name : {"/commondir", "/gitdir"}) guard(entry->path + name, repository.path);
  }

  const Origin& origin_;
  Resolver& resolver_;
  PathRules& rules_;
};

std::string identity_lines(std::string_view settings) {
  std::string lines;
  bool in_user_section = false;
  for (std::string_view line : split(settings, "\n")) {
    if ((line = trim(line)).starts_with('[')) in_user_section = lower_case(line) == "[user]";
    const std::string key = lower_case(trim(line.substr(0, line.find('='))));
    if (in_user_section && (key == "name" || key == "email") && !line.ends_with('\\'))
      lines.append(line).append(1, '\n');
  }
  return lines;
}

}  // namespace

bool is_home_or_above(const std::string& path, Resolver& resolver) {
  const auto home = resolver.machine().home_directory();
  return path == "/" || (home && is_within(resolver.resolve(*home).path, path));
}

void lend_git_identity(Resolver& resolver, PathRules& rules, Layout& layout, Environment& environment) {
  constexpr const char* kVariable = "GIT_CONFIG_SYSTEM";
  constexpr const char* kSettings = "/.sbx/gitconfig";
  std::string identity;
  for (const char* name : {".config/git/config", ".gitconfig"}) {
    const std::string file = resolver.resolve(join_path(resolver.machine().home_directory().value_or("/"), name)).path;
    if (find_enclosing(rules.hidden, file) == rules.hidden.end())
      identity += identity_lines(resolver.machine().read_small_file(file).value_or(""));
  }
  if (identity.empty() || environment.get(kVariable)) return;
  layout.nodes.try_emplace(
      kSettings, mount_step::Node{S_IFREG | 0444, "[user]\n" + identity + "[include]\npath = /etc/gitconfig\n"});
  rules.views.push_back({{kSettings}, kRead, Grantor::view, false, false, {"project"}});
  environment.set(kVariable, kSettings);
}

void add_project_guards(const Policy& policy, Resolver& resolver, PathRules& rules) {
  for (const PathEntry& project : policy.projects) {
    const auto hidden = rules.hidden.find(resolver.resolve(project.path).path);
    if (hidden != rules.hidden.end() && hidden->second.exists())
      fail("{}: it hides the project {}", hidden->second.origin.label, project.path);
  }
  // A commit must not be more real than the work that it records.
  for (const auto& [project, repository] : rules.repositories) {
    const auto covers = [&, &project = project](const OverlayRule& overlay) {
      return is_within(project, resolver.resolve(overlay.path).path);
    };
    const auto grant = rules.granted.find(repository);
    const bool is_real = permissions_at(rules.granted, project).has_any(kModifying) &&
                         std::none_of(policy.overlays.begin(), policy.overlays.end(), covers);
    if (!is_real && grant != rules.granted.end() && grant->second.is_project) grant->second.permissions = kRead;
  }
  for (const PathGrant& guard : rules.guarded) {
    const PathGrant* const above = writable_ancestor(rules.granted, guard.path);
    const auto hidden = find_enclosing(rules.hidden, guard.path);
    if (above != nullptr && (hidden == rules.hidden.end() || is_beneath(above->path, hidden->first)))
      rules.granted.try_emplace(guard.path, guard);
  }
}

void add_project(const PathEntry& project, Resolver& resolver, PathRules& rules) {
  const ResolvedPath directory = resolver.resolve(project.path);
  if (!require_directory(project, directory)) return;
  if (is_home_or_above(directory.path, resolver)) {
    fail(
        "{}: the project {} is the home directory or above it, so the sandbox would protect nothing; start in a "
        "project's own directory",
        project.origin.label, directory.path);
  }
  Project(project.origin, resolver, rules).add(directory);
}

}  // namespace sbx
