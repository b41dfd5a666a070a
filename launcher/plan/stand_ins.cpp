#include "plan/stand_ins.hpp"

#include <algorithm>

#include "plan/hiding.hpp"
#include "plan/link_trust.hpp"
#include "util/error.hpp"
#include "util/modes.hpp"

namespace sbx {
namespace {

std::vector<std::string> real_projects(const Policy& policy, Resolver& resolver) {
  std::vector<std::string> projects;
  projects.reserve(policy.projects.size());
  for (const PathEntry& project : policy.projects) projects.push_back(resolver.resolve(project.path).path);
  if (projects.empty()) projects.push_back(resolver.machine().working_directory());
  return projects;
}

class StandIns {
 public:
  StandIns(const Policy& policy, const Environment& environment, Resolver& resolver, PathRules& rules,
           Findings& findings)
      : policy_(policy),
        resolver_(resolver),
        rules_(rules),
        findings_(findings),
        projects_(real_projects(policy, resolver)),
        audience_(audience_of(projects_, rules.work_trees, environment)) {}

  void plan(SandboxPlan& sandbox) {
    sandbox.projects = projects_;
    sandbox.work_trees = rules_.work_trees;
    for (const TranscriptRule& rule : policy_.transcripts) {
      const ResolvedPath base = resolver_.resolve(rule.path);
      if (is_in_kept_overlay(base.path, rule, sandbox.layout) && !is_hidden_by_plain_rule(base.path) &&
          doubtful_link(base, policy_, rules_, resolver_) == nullptr)
        sandbox.transcripts.push_back({{{base.path}, rule.pattern}, rule.refuse});
    }
    for (ShownFile& file : rules_.shown) {
      const HideRule& rule = policy_.hide.at(file.rule);
      if (std::holds_alternative<Login>(rule.stand_in)) {
        if (!is_in_kept_overlay(file.path, rule, sandbox.layout)) continue;
        hide_original(file, rule, resolver_, rules_);
      }
      if (policy_.home == HomeMode::empty && rule.origin.is_builtin()) continue;
      if (!read(file, rule)) file.is_withheld = true;
      sandbox.shown.push_back(std::move(file));
    }
  }

  void forgo(const MissingFeature& missing) {
    for (ShownFile& file : rules_.shown) {
      const HideRule& rule = policy_.hide.at(file.rule);
      if (!std::holds_alternative<Filter>(rule.stand_in) || !read(file, rule) || !file.content) continue;
      if (file.content == resolver_.machine().read_small_file(file.original)) {
        rules_.hidden.erase(file.original);
      } else {
        findings_.unenforced.push_back({text_of("show {} without its secrets", file.path), missing, "It is hidden"});
      }
    }
    const auto is_users_login = [&](const ShownFile& file) {
      return std::holds_alternative<Login>(file.how) && !policy_.hide.at(file.rule).origin.is_builtin();
    };
    if (std::ranges::any_of(rules_.shown, is_users_login) ||
        std::ranges::any_of(policy_.transcripts, [](const PathPattern& rule) { return !rule.origin.is_builtin(); }))
      findings_.unenforced.push_back({"enforce share", missing});
  }

 private:
  bool is_hidden_by_plain_rule(std::string_view path) const {
    for (; path != "/"; path = parent_of(path)) {
      const auto hidden = rules_.hidden.find(path);
      if (hidden != rules_.hidden.end() && !hidden->second.has_stand_in && !hidden->second.yields) return true;
    }
    return false;
  }

  bool is_in_kept_overlay(const std::string& path, const PathEntry& rule, const Layout& layout) const {
    const auto& [root, around] = layout.enclosing(path);
    const auto grant = find_enclosing(rules_.granted, path);
    const bool is_mounted_over =
        grant != rules_.granted.end() && grant->second.written && is_beneath(grant->first, root);
    if (around.is_kept && around.is_home && !is_mounted_over) return true;
    if (!rule.origin.is_builtin()) fail("{}: {} can be shared only from an overlay home", rule.origin.label, rule.path);
    return false;
  }

  bool hide_because(const ShownFile& file, std::string_view reason) {
    findings_.warnings.push_back(text_of("{} is hidden, as it cannot be shown safely: {}", file.path, reason));
    return false;
  }

  // False if the sandbox must have nothing to do with the original.
  bool read(ShownFile& file, const HideRule& rule) {
    const ResolvedPath found = resolver_.resolve(file.named);
    if (const Symlink* const link = doubtful_link(found, policy_, rules_, resolver_))
      return hide_because(file, text_of("a sandbox or another user could have made the link {}", link->path));
    if (found.is_missing()) return true;
    if (S_ISCHR(found.mode)) return false;  // a link to /dev/null
    if (file.leads_to_hidden) return hide_because(file, text_of("it leads to {}, which is hidden", found.path));
    if (!found.exists()) return hide_because(file, error_text(found.error));
    const auto text = resolver_.machine().read_small_file(found.path);
    if (!text) return hide_because(file, "it is not a file that can be read");
    if (text->size() > kLargestShownFile) return hide_because(file, "it is too large");
    file.mode = found.mode & kAccessBits;
    try {
      const auto* const filter = std::get_if<Filter>(&rule.stand_in);
      FilteredText shown = filter != nullptr ? filter_text(*filter, *text, audience_) : FilteredText{*text};
      file.content = std::move(shown.text);
      file.dropped = std::move(shown.dropped);
    } catch (const Error& error) {
      return hide_because(file, error.what());
    }
    return true;
  }

  const Policy& policy_;
  Resolver& resolver_;
  PathRules& rules_;
  Findings& findings_;
  const std::vector<std::string> projects_;
  const Audience audience_;
};

}  // namespace

Audience audience_of(const std::vector<std::string>& projects, const std::vector<std::string>& work_trees,
                     const Environment& environment) {
  const auto has_project = [&](std::string_view directory) {
    return std::ranges::any_of(projects, [&](const std::string& project) { return is_within(directory, project); }) ||
           std::ranges::find(work_trees, directory) != work_trees.end();
  };
  return {has_project, [&](std::string_view name) { return environment.get(name).has_value(); }};
}

void plan_stand_ins(const Policy& policy, const Environment& environment, Resolver& resolver, PathRules& rules,
                    SandboxPlan& sandbox, Findings& findings) {
  if (rules.shown.empty() && policy.transcripts.empty()) return;
  StandIns(policy, environment, resolver, rules, findings).plan(sandbox);
}

void forgo_stand_ins(const Policy& policy, const Environment& environment, const MissingFeature& missing,
                     Resolver& resolver, PathRules& rules, Findings& findings) {
  if (rules.shown.empty() && policy.transcripts.empty()) return;
  StandIns(policy, environment, resolver, rules, findings).forgo(missing);
}

}  // namespace sbx
