#include "plan/planted_links.hpp"

#include <algorithm>

#include "plan/hiding.hpp"
#include "plan/project.hpp"
#include "plan/views.hpp"

namespace sbx {
namespace {

// A rule whose path runs through a link that the sandbox could have made.
struct Suspect {
  PathEntry entry;
  Permissions permissions;
  std::string link;
  std::string target;
};

class LinkCheck {
 public:
  LinkCheck(const Policy& policy, const PathRules& rules, Resolver& resolver)
      : policy_(policy), rules_(rules), resolver_(resolver) {}

  // This much is paid by every launch, so it looks up no path afresh.
  bool has_suspects() const {
    const auto is_suspect = [&](const PathGrant& grant) {
      return (grant.written || only_lists(grant.permissions) || grant.grantor == Grantor::promise) &&
             replaceable_link(grant) != nullptr;
    };
    return std::any_of(rules_.granted.begin(), rules_.granted.end(),
                       [&](const auto& entry) { return is_suspect(entry.second); }) ||
           std::any_of(rules_.promised.begin(), rules_.promised.end(), is_suspect) ||
           std::any_of(policy_.overlays.begin(), policy_.overlays.end(), [&](const OverlayRule& rule) {
             return replaceable_link(resolver_.resolve(rule.path)) != nullptr;
           });
  }

  // Each suspect is judged against what the policy would give without any of them.
  void judge_suspects(Findings& findings) {
    Policy trusted = policy_;
    if (trusted.paths) {
      std::erase_if(*trusted.paths, [&](const PathRule& rule) {
        PathEntry start = rule;
        if (rule.as_pattern) start.path = rule.as_pattern->first;
        return suspect(start, rule.permissions, rule.create_if_missing);
      });
    }
    const auto suspect_of_all = [&](const PathEntry& entry) { return suspect(entry, kAllPermissions); };
    std::erase_if(trusted.projects, suspect_of_all);
    std::erase_if(trusted.writable, suspect_of_all);
    std::erase_if(trusted.overlays, suspect_of_all);
    if (!rules_.promised.empty())
      suspect({resolver_.machine().temporary_directory().value(), true, {"TMPDIR"}}, kReadWriteCreate);

    Findings ignored;
    trusted_ = resolve_path_rules(trusted, rules_.file_promises, resolver_);
    std::erase_if(trusted_.promised, [&](const PathGrant& grant) { return replaceable_link(grant) != nullptr; });
    resolve_hidden_paths(trusted, {}, resolver_, trusted_, ignored);
    add_project_guards(trusted, resolver_, trusted_);
    credentials_ = known_credentials(resolver_);
    for (const Suspect& rule : suspects_) judge(rule, findings);
  }

 private:
  const Symlink* replaceable_link(const ResolvedPath& path) const {
    return sbx::replaceable_link(path, policy_, rules_);
  }

  bool suspect(const PathEntry& entry, Permissions permissions, bool is_created = false) {
    const ResolvedPath found = resolver_.resolve(entry.path);
    const Symlink* const link = found.exists() || is_created ? replaceable_link(found) : nullptr;
    if (link != nullptr) suspects_.push_back({entry, permissions, link->path, found.path});
    return link != nullptr;
  }

  // Unless a grant further down shows it again.
  const HiddenPath* hidden_around(std::string_view path) const {
    const auto hidden = find_enclosing(trusted_.hidden, path);
    const auto grant = find_enclosing(trusted_.granted, path);
    if (hidden == trusted_.hidden.end()) return nullptr;
    return grant != trusted_.granted.end() && is_beneath(grant->first, hidden->first) ? nullptr : &hidden->second;
  }

  bool is_kept_read_only(std::string_view path) const {
    const auto grant = find_enclosing(trusted_.granted, path);
    return grant != trusted_.granted.end() && narrows(grant->second, trusted_);
  }

  bool gains_anything(const Suspect& rule) const {
    if (hidden_around(rule.target) != nullptr) return true;
    Permissions given = permissions_at(trusted_.granted, rule.target) | permissions_without_a_rule(policy_);
    if (promised_writable_above(rule.target, trusted_)) given |= kReadWriteCreate;
    if (is_kept_read_only(rule.target)) given -= kModifying;
    return !with_implied(given).has(rule.permissions);
  }

  bool exposes_credentials(const std::string& target) const {
    return std::any_of(credentials_.begin(), credentials_.end(), [&](const auto& entry) {
      const auto& [path, credential] = entry;
      return is_within(target, path) ||
             (is_beneath(path, target) && credential.exists() && !trusted_.hidden.contains(path));
    });
  }

  // Completes "PATH leads to TARGET, ...".
  std::optional<std::string> danger_of(const std::string& target) const {
    if (is_home_or_above(target, resolver_)) return "the home directory or above";
    if (exposes_credentials(target)) return "where credentials are kept";
    const HiddenPath* const hidden = hidden_around(target);
    if (hidden != nullptr && (!hidden->is_match || writable_ancestor(trusted_.granted, hidden->path) != nullptr))
      return text_of("which {} hides", hidden->origin.label);
    if (hidden == nullptr && is_kept_read_only(target)) return "which is kept read-only";
    return std::nullopt;
  }

  void judge(const Suspect& rule, Findings& findings) const {
    if (!gains_anything(rule)) return;
    const std::string link = rule.link == rule.entry.path ? "a link" : "the link " + rule.link;
    const std::string start = text_of("{}: {} leads to {}", rule.entry.origin.label, rule.entry.path, rule.target);
    if (const auto danger = danger_of(rule.target)) {
      fail(
          "{}, {}, through {} that an earlier run of this sandbox could have made; remove the link, or name the real "
          "path if you mean to grant it",
          start, *danger, link);
    }
    findings.warnings.push_back(
        text_of("{} through {} that this sandbox can replace; name the real path instead", start, link));
  }

  const Policy& policy_;
  const PathRules& rules_;
  Resolver& resolver_;
  std::vector<Suspect> suspects_;
  PathRules trusted_;
  std::map<std::string, HiddenPath, PathOrder> credentials_;
};

}  // namespace

void check_planted_links(const Policy& policy, const PathRules& rules, Resolver& resolver, Findings& findings) {
  LinkCheck links(policy, rules, resolver);
  if (links.has_suspects()) links.judge_suspects(findings);
}

}  // namespace sbx
