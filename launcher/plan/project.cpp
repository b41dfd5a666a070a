#include "plan/project.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "plan/hiding.hpp"
#include "util/error.hpp"
#include "util/git_config.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

// A sandbox has written the project before, so nothing in it is taken at its word.
class Project {
 public:
  Project(const Policy& policy, const Origin& origin, Resolver& resolver, PathRules& rules)
      : policy_(policy), origin_(origin), resolver_(resolver), rules_(rules) {}

  void add(const ResolvedPath& directory) {
    project_ = directory.path;
    rules_.granted.insert_or_assign(project_, grant_of(directory, kAllPermissions));
    const ResolvedPath git = resolver_.resolve(project_ + "/.git");
    guard_links(git);
    if (git.is_missing() && git.links.empty() && policy_.find_repository) return find_repository();
    if (!git.exists() || !is_beneath(git.path, project_)) return;
    if (git.is_directory()) {
      guard_repository(git.path, project_);
      return keep_other_worktrees(git.path);
    }
    guard(git.path, project_);
    if (const auto repository = repository_of_worktree(git.path)) {
      rules_.granted.insert_or_assign(repository->path, grant_of(*repository, kReadWriteCreate));
      rules_.repositories[project_] = repository->path;
    } else if (policy_.find_repository) {
      add_submodule(project_);
    }
  }

 private:
  PathGrant grant_of(const ResolvedPath& path, Permissions permissions) const {
    return {path, permissions, Grantor::rule, true, false, origin_, false, true};
  }

  void guard_links(const ResolvedPath& path) {
    rules_.guarded_links.insert(rules_.guarded_links.end(), path.links.begin(), path.links.end());
  }

  // A link that leads out would turn the guard into a grant.
  void guard(const std::string& path, const std::string& bounds, bool is_config = false) {
    const ResolvedPath found = resolver_.resolve(path);
    guard_links(found);
    if (!found.exists() || !is_beneath(found.path, bounds)) return;
    PathGrant& guard = rules_.guarded.emplace_back(PathGrant{found, kReadExecute, Grantor::rule, true, false, origin_});
    guard.is_git_config = is_config && policy_.git_config == GitConfig::private_copy;
  }

  void guard_repository(const std::string& repository, const std::string& bounds) {
    guard(repository + "/config", bounds, true);
    for (const char* name : {"/hooks", "/config.worktree"}) guard(repository + name, bounds);
    if (const std::string redirection = repository + "/commondir"; !machine_.link_status_of(redirection))
      rules_.git_redirections.push_back(redirection);
    rules_.git_directories.push_back(repository);
    for (const std::string& submodule : submodules_of(machine_, repository)) guard_repository(submodule, bounds);
  }

  // The path in one of git's one-line files.
  std::optional<ResolvedPath> pointer_in(const std::string& file, std::string_view prefix) {
    const std::string content = machine_.read_small_file(file).value_or("");
    std::string_view line = trim(content);
    if (!take_prefix(line, prefix) || line.empty()) return std::nullopt;
    ResolvedPath target = resolver_.resolve(join_path(parent_of(file), line));
    return target.exists() ? std::optional(std::move(target)) : std::nullopt;
  }

  // Git prunes a worktree whose .git file it cannot see, and its index and HEAD with it. So that one file is shown.
  void keep_other_worktrees(const std::string& repository) {
    const std::string entries = repository + "/worktrees";
    for (const auto& [name, type] : machine_.list_entries(entries).value_or(std::vector<DirectoryEntry>())) {
      const std::string entry = join_path(entries, name);
      const auto git_file = pointer_in(entry + "/gitdir", "");
      if (!git_file || !S_ISREG(git_file->mode) || base_name(git_file->path) != ".git" ||
          is_within(git_file->path, project_))
        continue;
      const auto back = pointer_in(git_file->path, "gitdir: ");
      if (!back || back->path != entry) continue;
      for (const char* file : {"/commondir", "/config.worktree"}) guard(entry + file, repository);
      if (policy_.private_root) rules_.found.push_back(grant_of({git_file->path, git_file->mode}, kRead));
    }
  }

  // It is guarded too.
  std::optional<ResolvedPath> repository_of_worktree(const std::string& git_file) {
    const auto entry = pointer_in(git_file, "gitdir: ");
    if (!entry || base_name(parent_of(entry->path)) != "worktrees") return std::nullopt;
    const auto back = pointer_in(entry->path + "/gitdir", "");
    ResolvedPath repository = resolver_.resolve(parent_of(parent_of(entry->path)));
    if (!back || back->path != git_file || !machine_.status_of(repository.path + "/HEAD")) return std::nullopt;
    if (is_home_or_above(repository.path, resolver_)) return std::nullopt;
    repository.links = entry->links;
    guard_repository(repository.path, repository.path);
    for (const char* name : {"/commondir", "/gitdir", "/config.worktree"}) guard(entry->path + name, repository.path);
    for (const std::string& submodule : submodules_of(machine_, entry->path))
      guard_repository(submodule, repository.path);
    keep_other_worktrees(repository.path);
    if (base_name(repository.path) == ".git") rules_.work_trees.emplace_back(parent_of(repository.path));
    return repository;
  }

  void show_work_tree(const std::string& root) {
    rules_.found.push_back(grant_of(resolver_.resolve(root), kReadExecute));
    rules_.work_trees.push_back(root);
  }

  void add_found(const ResolvedPath& repository) {
    rules_.found.push_back(grant_of(repository, kReadWriteCreate));
    rules_.repositories[project_] = repository.path;
  }

  void find_repository() {
    const auto root = work_tree_above(project_, resolver_);
    if (!root) return;
    const ResolvedPath git = resolver_.resolve(*root + "/.git");
    if (git.is_directory()) {
      if (!machine_.status_of(git.path + "/HEAD") || is_within(project_, git.path)) return;
      guard_repository(git.path, git.path);
      keep_other_worktrees(git.path);
      add_found(git);
    } else if (const auto repository = repository_of_worktree(git.path)) {
      add_found(*repository);
    } else if (!add_submodule(*root)) {
      return;
    }
    show_work_tree(*root);
  }

  // Its git directory has to be among those of the repository around it, and has to name this work tree as its own.
  bool add_submodule(const std::string& root) {
    const auto git = pointer_in(root + "/.git", "gitdir: ");
    const auto outer = git ? work_tree_above(root, resolver_) : std::nullopt;
    if (!outer) return false;
    const ResolvedPath outer_git =
        pointer_in(*outer + "/.git", "gitdir: ").value_or(resolver_.resolve(*outer + "/.git"));
    const auto settings = parse_git_config(machine_.read_small_file(git->path + "/config").value_or(""));
    const auto back = values_of(settings.value_or(std::vector<GitSetting>()), "core.worktree");
    if (!is_beneath(git->path, outer_git.path + "/modules") || back.empty() ||
        resolver_.resolve(join_path(git->path, back.back())).path != root)
      return false;
    guard_repository(git->path, git->path);
    add_found(*git);
    show_work_tree(*outer);
    return true;
  }

  const Policy& policy_;
  const Origin& origin_;
  Resolver& resolver_;
  const Machine& machine_ = resolver_.machine();
  PathRules& rules_;
  std::string project_;
};

// A submodule's name may have slashes in it, and a sandbox may have made a directory on the way look like a repository.
void add_git_directories(const Machine& machine, const std::string& directory, bool is_in_repository,
                         std::vector<std::string>& found) {
  constexpr std::string_view kGitsOwn[] = {"objects", "refs", "logs", "modules", "worktrees", "lfs", "rr-cache"};
  for (const auto& [name, type] : machine.list_entries(directory).value_or(std::vector<DirectoryEntry>())) {
    if (!S_ISDIR(type)) continue;
    const std::string path = join_path(directory, name);
    const bool is_gits = is_in_repository && std::ranges::find(kGitsOwn, name) != std::end(kGitsOwn);
    const auto config = machine.link_status_of(path + "/config");
    const bool is_repository =
        (config && !S_ISDIR(config->st_mode)) || (!is_gits && machine.link_status_of(path + "/HEAD"));
    if (is_repository) found.push_back(path);
    if (is_repository || !is_gits) add_git_directories(machine, path, is_repository, found);
  }
}

bool is_overlaid(const std::string& path, const Policy& policy, Resolver& resolver) {
  return std::ranges::any_of(
      policy.overlays, [&](const OverlayRule& rule) { return is_within(path, resolver.resolve(rule.path).path); });
}

}  // namespace

std::optional<std::string> work_tree_above(std::string path, Resolver& resolver) {
  const Machine& machine = resolver.machine();
  const uid_t user = machine.own_account().uid;
  while (!is_home_or_above(path = std::string(parent_of(path)), resolver)) {
    const auto git = machine.link_status_of(path + "/.git");
    if (!git) continue;
    const auto root = machine.status_of(path);
    const bool is_own = root && root->st_uid == user && git->st_uid == user && (root->st_mode & S_ISVTX) == 0;
    return is_own && !S_ISLNK(git->st_mode) ? std::optional(path) : std::nullopt;
  }
  return std::nullopt;
}

bool is_home_or_above(const std::string& path, Resolver& resolver) {
  const auto home = resolver.machine().home_directory();
  return path == "/" || (home && is_within(resolver.resolve(*home).path, path));
}

void add_project_guards(const Policy& policy, Resolver& resolver, PathRules& rules) {
  for (const PathEntry& project : policy.projects) {
    const auto hidden = rules.hidden.find(resolver.resolve(project.path).path);
    if (hidden != rules.hidden.end() && hidden->second.exists())
      fail("{}: it hides the project {}", hidden->second.origin.label, project.path);
  }
  // A commit must not be more real than the work that it records.
  for (const auto& [project, repository] : rules.repositories) {
    const auto grant = rules.granted.find(repository);
    const bool is_as_real = permissions_at(rules.granted, project).has_any(kModifying) &&
                            (!is_overlaid(project, policy, resolver) || is_overlaid(repository, policy, resolver));
    if (!is_as_real && grant != rules.granted.end() && grant->second.is_project) grant->second.permissions = kRead;
  }
  for (const PathGrant& found : rules.found) {
    const auto grant = rules.granted.find(found.path);
    if (grant != rules.granted.end() && grant->second.is_project && is_hidden_for_good(found.path, rules))
      rules.granted.erase(grant);
  }
  for (const PathGrant& guard : rules.guarded) {
    // An overlay keeps it from the host already, and `apply` takes no setting from there that runs anything.
    if (guard.is_git_config && is_overlaid(guard.path, policy, resolver) && policy.writable.empty()) continue;
    const PathGrant* const above = writable_ancestor(rules.granted, guard.path);
    const auto hidden = find_enclosing(rules.hidden, guard.path);
    if (above != nullptr && (hidden == rules.hidden.end() || is_beneath(above->path, hidden->first)))
      add_unless_ruled(rules.granted, guard);
  }
}

void add_found_repositories(const Policy& policy, Resolver& resolver, PathRules& rules) {
  for (const PathGrant& found : rules.found) {
    const bool is_given = !found.modifies() && (permissions_at(rules.granted, found.path).has(Permission::read) ||
                                                is_overlaid(found.path, policy, resolver));
    // Whoever made the work tree read-only by name has meant its repository too.
    const auto around = rules.granted.find(parent_of(found.path));
    const bool is_kept_read_only = found.modifies() && around != rules.granted.end() && around->second.written &&
                                   !around->second.is_project && !around->second.modifies();
    if (!is_given && !is_kept_read_only) add_unless_ruled(rules.granted, found);
  }
}

std::vector<std::string> submodules_of(const Machine& machine, const std::string& repository) {
  std::vector<std::string> found;
  const auto modules = machine.link_status_of(repository + "/modules");
  if (modules && S_ISDIR(modules->st_mode)) add_git_directories(machine, repository + "/modules", false, found);
  return found;
}

void add_project(const Policy& policy, const PathEntry& project, Resolver& resolver, PathRules& rules) {
  const ResolvedPath directory = resolver.resolve(project.path);
  if (!require_directory(project, directory)) return;
  if (is_home_or_above(directory.path, resolver)) {
    fail(
        "{}: the project {} is the home directory or above it, so the sandbox would protect nothing; start in a "
        "project's own directory",
        project.origin.label, directory.path);
  }
  Project(policy, project.origin, resolver, rules).add(directory);
}

}  // namespace sbx
