#include "plan/following.hpp"

#include <fcntl.h>

#include <algorithm>

#include "host/glob.hpp"
#include "plan/hiding.hpp"
#include "plan/link_trust.hpp"
#include "plan/overlays.hpp"
#include "plan/project.hpp"
#include "util/git_config.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

// A directory that a wildcard reaches and that is larger holds data, not settings. Listing it would slow each launch.
constexpr off_t kLargestListed = 16 << 10;

constexpr const char* kBesideBin[] = {"lib", "lib64", "libexec", "share", "include", "pyvenv.cfg"};
constexpr std::string_view kGitIncludes[] = {"include.path", "includeif.*.path"};
constexpr std::string_view kGitDirectories[] = {"core.hookspath", "init.templatedir"};
constexpr std::string_view kGitFiles[] = {"core.excludesfile", "core.attributesfile", "commit.template",
                                          "http.*sslcainfo",   "mailmap.file",        "gpg.ssh.allowedsignersfile"};

class Follower {
 public:
  Follower(const Policy& policy, bool has_mounts, Resolver& resolver, PathRules& rules, Findings& findings)
      : policy_(policy), resolver_(resolver), rules_(rules), findings_(findings) {
    for (const OverlayTarget& overlay : overlay_targets(policy, resolver)) {
      copied_.insert(overlay.path);
      if (overlay.is_home) home_ = overlay.path;
    }
    can_copy_ = has_mounts && home_;
  }

  void run(const Environment* environment) {
    for (const FollowRule& rule : policy_.follow) {
      if (!policy_.follows(rule)) continue;
      rule_ = &rule;
      switch (rule.kind) {
        case Followed::links: follow_links(rule.path, split(rule.pattern, "/")); break;
        case Followed::variables:
          environment != nullptr ? follow_list(environment->get(rule.path).value_or(""))
                                 : follow_list(machine_.variable(rule.path).value_or(""));
          break;
        case Followed::caches: bring(rule.path); break;
        case Followed::git: follow_git_settings(rule.path); break;
      }
    }
    if (has_brought_directory_) hide_what_hidden_directories_link_to(resolver_, rules_);
  }

 private:
  const std::vector<DirectoryEntry>& entries_of(const std::string& directory) {
    const auto [slot, is_new] = listed_.try_emplace(directory);
    if (is_new) slot->second = machine_.list_entries(directory).value_or(std::vector<DirectoryEntry>());
    return slot->second;
  }

  void follow_links(const std::string& path, std::span<const std::string_view> pattern) {
    const ResolvedPath found = resolver_.resolve(path);
    if (pattern.empty() && !found.links.empty()) bring(path);
    if (pattern.empty() || !found.is_directory() || !is_shown(found.path)) return;
    for (const auto& [name, type] : entries_of(found.path)) {
      if (!matches_entry(pattern[0], name) || (!S_ISLNK(type) && (!S_ISDIR(type) || pattern.size() == 1))) continue;
      const std::string next = join_path(path, name);
      const auto status = pattern.size() > 1 ? machine_.status_of(next) : std::nullopt;
      if (!status || status->st_size <= kLargestListed) follow_links(next, pattern.subspan(1));
    }
  }

  void follow_list(std::string_view paths) {
    for (const std::string_view path : split(paths, ":")) {
      if (path.starts_with('/')) bring(std::string(path));
    }
  }

  void follow_git_settings(const std::string& file) {
    const auto text = listed_.try_emplace(file).second ? machine_.read_small_file(file) : std::nullopt;
    const std::string real_file = text ? resolver_.resolve(file).path : "";
    if (!text || is_hidden_for_good(real_file, rules_)) return;
    for (const GitSetting& setting : parse_git_config(*text).value_or(std::vector<GitSetting>())) {
      const auto is_it = [&](std::string_view pattern) { return matches(pattern, setting.key); };
      const bool is_include = std::ranges::any_of(kGitIncludes, is_it);
      const bool is_directory = std::ranges::any_of(kGitDirectories, is_it);
      if (!is_include && !is_directory && std::ranges::none_of(kGitFiles, is_it)) continue;
      const std::string written = setting.value.starts_with("~/")
                                      ? machine_.home_directory().value_or("/") + setting.value.substr(1)
                                      : setting.value;
      if (!is_include && !written.starts_with('/')) continue;
      const std::string path = join_path(parent_of(file), written);
      const ResolvedPath found = resolver_.resolve(path);
      if (is_directory ? !found.is_directory() : !S_ISREG(found.mode)) continue;
      if (!is_shown(found.path) && is_doubtful(real_file, found.path, policy_, rules_, resolver_)) {
        warn_of_doubt(path, found, "written " + real_file);
        continue;
      }
      bring(path);
      if (is_include) follow_git_settings(join_path(resolver_.resolve(parent_of(path)).path, base_name(path)));
    }
  }

  void warn_of_doubt(const std::string& path, const ResolvedPath& found, std::string_view deed) {
    if (is_off_limits(found.path) || is_hidden_for_good(found.path, rules_)) return;
    findings_.warnings.push_back(
        text_of("{} is missing inside, as a sandbox or another user could have {}; --ro {} shows it", path, deed,
                shell_word(found.path)));
  }

  // By the nearest rule, which is the one that decides.
  const PathGrant* grant_of(std::string_view path) const {
    const auto grant = find_enclosing(rules_.granted, path);
    const auto hidden = find_enclosing(rules_.hidden, path);
    if (grant == rules_.granted.end()) return nullptr;
    return hidden == rules_.hidden.end() || is_beneath(grant->first, hidden->first) ? &grant->second : nullptr;
  }

  bool is_copied(std::string_view path) const {
    const auto copy = find_enclosing(copied_, path);
    const auto hidden = find_enclosing(rules_.hidden, path);
    return copy != copied_.end() && (hidden == rules_.hidden.end() || is_beneath(*copy, hidden->first));
  }

  bool is_shown(std::string_view path) const { return grant_of(path) != nullptr || is_copied(path); }

  bool is_off_limits(const std::string& path) const {
    const auto is_at_or_above = [&](const std::string& shared) {
      return is_within(resolver_.resolve(shared).path, path);
    };
    const std::vector<std::string> temporary = machine_.temporary_directories();
    return is_home_or_above(path, resolver_) || std::any_of(temporary.begin(), temporary.end(), is_at_or_above) ||
           is_at_or_above(text_of("/run/user/{}", machine_.own_account().uid)) || is_within(path, "/proc") ||
           is_within(path, "/dev") || is_within(path, "/sys");
  }

  void bring(const std::string& path) {
    const ResolvedPath found = resolver_.resolve(path);
    const bool is_cache = rule_->kind == Followed::caches;
    if (!found.is_directory() && !S_ISREG(found.mode) && !(is_cache && found.error == ENOENT)) return;
    const bool is_in_home = home_ && is_beneath(found.path, *home_);
    const PathGrant* const grant = grant_of(found.path);
    const bool is_there = is_copied(found.path) || (grant != nullptr && (!is_cache || is_in_home || grant->modifies()));
    const auto shows_link = [this](const Symlink& link) { return is_shown(link.path); };
    if (is_there && std::all_of(found.links.begin(), found.links.end(), shows_link)) return;
    if (is_off_limits(found.path) || is_hidden_for_good(found.path, rules_)) return;
    if (const Symlink* const link = doubtful_link(found, policy_, rules_, resolver_)) {
      if (writable_ancestor(rules_.granted, link->path) != nullptr) return;
      // Whoever made it, a link to what is in view shows nothing new.
      if (!is_there) return warn_of_doubt(path, found, "made the link " + link->path);
    }
    rules_.followed_links.insert(rules_.followed_links.end(), found.links.begin(), found.links.end());
    if (is_there || (is_in_home && !found.exists())) return;
    if (!(is_in_home && open_up(found.path, machine_, copied_, rules_)) && !add_from_outside(found, is_in_home)) return;
    rules_.followed.push_back({found.path, false, rule_->origin});
    has_brought_directory_ = has_brought_directory_ || found.is_directory();
    bring_rest_of_installation(found.is_directory() ? found.path : std::string(parent_of(found.path)));
  }

  bool add_from_outside(const ResolvedPath& found, bool is_beneath_hidden) {
    const bool is_written_to = rule_->kind == Followed::links || rule_->kind == Followed::caches;
    if (can_copy_ && is_written_to && !is_beneath_hidden && is_users_directory(found)) {
      copied_.insert(found.path);
      rules_.side_overlays.insert_or_assign(found.path, found);
      return true;
    }
    // A read-only mount does not stop a connection.
    const auto is_socket = [](const DirectoryEntry& entry) { return S_ISSOCK(entry.type); };
    if (!found.exists() || (found.is_directory() && std::ranges::any_of(entries_of(found.path), is_socket)))
      return false;
    add_up(rules_.granted, {found, kReadExecute, Grantor::rule, is_beneath_hidden, true, rule_->origin});
    return true;
  }

  // One that is missing gets a mount point only where the sandbox has a file system of its own.
  bool is_users_directory(const ResolvedPath& found) const {
    if (!found.exists()) return policy_.private_root && grant_of(found.path) == nullptr;
    return found.is_directory() && machine_.permits(found.path, R_OK | W_OK | X_OK) &&
           can_be_overlaid(machine_, found.path);
  }

  // A program finds its libraries from where it lies. What lies beside a repository's scripts is just a project.
  void bring_rest_of_installation(const std::string& directory) {
    const std::string prefix(parent_of(directory));
    if (base_name(directory) != "bin" || is_off_limits(prefix) || machine_.link_status_of(prefix + "/.git")) return;
    for (const char* name : kBesideBin) bring(join_path(prefix, name));
  }

  const Policy& policy_;
  Resolver& resolver_;
  const Machine& machine_ = resolver_.machine();
  PathRules& rules_;
  Findings& findings_;
  const FollowRule* rule_ = nullptr;  // the one at hand
  std::optional<std::string> home_;   // if it is an overlay
  bool can_copy_ = false;
  bool has_brought_directory_ = false;
  std::set<std::string, PathOrder> copied_;
  std::map<std::string, std::vector<DirectoryEntry>> listed_;  // and the files of git that have been read
};

}  // namespace

void follow_pointers(const Policy& policy, const Environment* environment, bool has_mounts, Resolver& resolver,
                     PathRules& rules, Findings& findings) {
  if (!policy.follow.empty()) Follower(policy, has_mounts, resolver, rules, findings).run(environment);
}

}  // namespace sbx
