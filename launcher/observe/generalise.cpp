#include "observe/generalise.hpp"

#include <algorithm>

#include "confine/builtin_grants.hpp"
#include "host/local.hpp"
#include "plan/path_rules.hpp"
#include "policy/loader.hpp"
#include "util/files.hpp"
#include "util/format.hpp"

namespace sbx::observe {
namespace {

constexpr size_t kFewFiles = 3;  // more than these in one place are worth a rule for the place
constexpr size_t kMostRules = 16;

class Generaliser {
 public:
  Generaliser(const Usage& usage, const Surroundings& surroundings) : usage_(usage), around_(surroundings) {}

  Generalised run() && {
    for (const std::string& path : usage_.created) add_created(path, kReadWriteCreate);
    for (const auto& [path, permissions] : usage_.paths) add_used(path, permissions);
    take_out_system();
    take_out_temporary_directories();
    while (merge_siblings(kFewFiles + 1) || (rules_.size() > kMostRules && merge_siblings(2))) continue;
    drop_covered();
    return std::move(result_);
  }

 private:
  bool is_too_wide(std::string_view directory) const {
    const auto lies_in_it = [&](const std::string& path) { return is_within(path, directory); };
    return directory == "/" || lies_in_it(around_.home) ||
           std::any_of(around_.credentials.begin(), around_.credentials.end(), lies_in_it);
  }

  // Rules are merged only where that is tidying: not into /var or /srv, nor over the project's neighbours.
  bool may_stand_for_its_files(std::string_view directory) const {
    const auto holds_it = [&](const std::string& path) { return is_within(directory, path); };
    return !is_too_wide(directory) && parent_of(directory) != "/" &&
           !is_beneath(around_.working_directory, directory) &&
           std::none_of(around_.credentials.begin(), around_.credentials.end(), holds_it);
  }

  // The outermost thing that the run made, on the way to a path.
  std::optional<std::string_view> made_around(std::string_view path) const {
    std::optional<std::string_view> outermost;
    for (; path != "/"; path = parent_of(path)) {
      if (usage_.created.contains(path)) outermost = path;
    }
    return outermost;
  }

  void warn(std::string text) {
    if (std::find(result_.warnings.begin(), result_.warnings.end(), text) == result_.warnings.end())
      result_.warnings.push_back(std::move(text));
  }

  // Its name may differ next time, or it may be gone, so the rule is for the directory that was there before.
  void add_created(const std::string& path, Permissions permissions) {
    const std::string made(*made_around(path));
    if (!is_too_wide(parent_of(made))) return void(rules_[std::string(parent_of(made))] |= permissions);
    warn(text_of("the command made or removed {}; allowing that would open all of {}, so it has to exist beforehand",
                 made, parent_of(made)));
    const auto status = link_status_of(made);
    if (status && !S_ISLNK(status->st_mode) && !(S_ISDIR(status->st_mode) && is_too_wide(made)))
      rules_[made] |= permissions;
  }

  void add_used(const std::string& path, Permissions permissions) {
    for (const std::string& secret : around_.credentials) {
      if (is_within(path, secret) && permissions.has(Permission::read))
        warn(text_of("the command read credentials: {}", path));
    }
    if (made_around(path)) return add_created(path, permissions);
    if (is_promised(path, permissions)) return;
    if (is_within(path, "/proc/self")) return void(rules_["/proc"] |= permissions);
    const auto status = status_of(path);
    if (!status || !S_ISDIR(status->st_mode) || !is_too_wide(path)) return void(rules_[path] |= permissions);
    warn(text_of("the command listed {}; that is left out, as it would open all beneath it", path));
  }

  bool is_promised(const std::string& path, Permissions permissions) {
    return std::any_of(builtin_grants().begin(), builtin_grants().end(), [&](const BuiltinGrant& grant) {
      return usage_.promises.has(grant.promise) && grant.permissions.has(permissions) &&
             is_within(path, resolver_.resolve(grant.path).path);
    });
  }

  void take_out_system() {
    Policy policy;
    policy.system = true;
    const GrantsByPath system = resolve_path_rules(policy, {}, resolver_).granted;
    const auto is_systems = [&](const auto& rule) { return permissions_at(system, rule.first).has(rule.second); };
    result_.system = usage_.promises.has(Promise::exec) ||
                     static_cast<size_t>(std::count_if(rules_.begin(), rules_.end(), is_systems)) > kFewFiles;
    if (result_.system) std::erase_if(rules_, is_systems);
  }

  void take_out_temporary_directories() {
    for (const std::string& directory : around_.temporary_directories) {
      const auto rule = rules_.find(directory);
      if (rule == rules_.end() || rule->second != kReadWriteCreate || directory == around_.working_directory) continue;
      result_.tmppath = true;
      std::erase_if(rules_, [&](const auto& inner) {
        return is_within(inner.first, directory) && kReadWriteCreate.has(inner.second) &&
               !is_within(inner.first, around_.working_directory);
      });
    }
  }

  // Replaces the read-only rules in the deepest directory that has enough of them. Returns whether there was one.
  bool merge_siblings(size_t enough) {
    std::map<std::string_view, size_t> counts;
    for (const auto& [path, permissions] : rules_) {
      for (std::string_view above = parent_of(path); !permissions.has_any(kModifying) && may_stand_for_its_files(above);
           above = parent_of(above)) {
        ++counts[above];
      }
    }
    std::string deepest;
    for (const auto& [directory, count] : counts) {
      if (count >= enough && directory.size() > deepest.size()) deepest = directory;
    }
    if (deepest.empty()) return false;
    Permissions merged;
    std::erase_if(rules_, [&](const auto& rule) {
      const bool goes = is_beneath(rule.first, deepest) && !rule.second.has_any(kModifying);
      if (goes) merged |= rule.second;
      return goes;
    });
    rules_[deepest] |= merged;
    return true;
  }

  // A read-only rule beneath a writable one would take the writing away, so it inherits that.
  void drop_covered() {
    for (auto rule = rules_.begin(); rule != rules_.end();) {
      Permissions above;
      for (std::string_view path = rule->first; path != "/";) {
        if (const auto outer = rules_.find(path = parent_of(path)); outer != rules_.end()) above |= outer->second;
      }
      if (above.has(rule->second)) {
        rule = rules_.erase(rule);
        continue;
      }
      if (above.has_any(kModifying)) rule->second |= above;
      ++rule;
    }
  }

  const Usage& usage_;
  const Surroundings& around_;
  Resolver resolver_{this_machine()};
  Generalised result_;
  PathUses& rules_ = result_.rules;
};

}  // namespace

Surroundings Surroundings::of_this_process() {
  Resolver resolver(this_machine());
  Surroundings around{
      sbx::working_directory(), resolver.resolve(home_directory().value_or("/")).path, {resolver.resolve("/tmp").path}};
  if (const auto own = temporary_directory()) around.temporary_directories.push_back(resolver.resolve(*own).path);
  if (!home_directory()) return around;
  // What the agent profiles hide by name is the one list of where secrets are kept.
  Policy agent;
  PolicyLoader(agent).merge_profile("agent");
  for (const auto& [key, rule] : agent.hide) {
    const ResolvedPath found = resolver.resolve(rule.path);
    if (rule.pattern.empty() && !rule.spares && !S_ISCHR(found.mode)) around.credentials.push_back(found.path);
  }
  return around;
}

Generalised generalise(const Usage& usage, const Surroundings& surroundings) {
  return Generaliser(usage, surroundings).run();
}

}  // namespace sbx::observe
