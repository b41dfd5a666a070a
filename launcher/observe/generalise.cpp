#include "observe/generalise.hpp"

#include <algorithm>

#include "confine/builtin_grants.hpp"
#include "host/local.hpp"
#include "plan/system_files.hpp"
#include "policy/loader.hpp"
#include "query/known_files.hpp"
#include "util/files.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx::observe {
namespace {

constexpr size_t kFewFiles = 3;  // more than these in one place are worth a rule for the place
constexpr size_t kMostRules = 16;

enum class Use : uint8_t { listing, reading, changing };

Use use_in(Permissions permissions) {
  return permissions.has_any(kModifying) ? Use::changing : only_lists(permissions) ? Use::listing : Use::reading;
}

// So a directory comes after all that is in it.
struct LongestFirst {
  bool operator()(const std::string& a, const std::string& b) const {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  }
};

class Generaliser {
 public:
  Generaliser(const Usage& usage, const Surroundings& surroundings, const IsGranted& is_granted)
      : usage_(usage), around_(surroundings), is_granted_(is_granted) {}

  Generalised run() && {
    for (const BuiltinGrant& grant : builtin_grants()) {
      if (usage_.promises.has(grant.promise)) promised_[resolver_.resolve(grant.path).path] = grant.permissions;
    }
    for (const std::string_view path : kLocaleData) promised_[resolver_.resolve(path).path] = kRead;
    for (const std::string& path : usage_.created) add_created(path, Permission::create);
    for (const auto& [path, permissions] : usage_.paths) add_used(path, permissions);
    take_programs_whole();
    take_out_temporary_directories();
    // A few writable files must not make the code beside them writable.
    merge_siblings(Use::changing, kMostRules + 1);
    merge_siblings(Use::reading, kFewFiles + 1);
    drop_covered();
    merge_siblings(Use::listing, kFewFiles + 1);
    const auto in_etc = std::ranges::count_if(rules_, [](const auto& rule) { return parent_of(rule.first) == "/etc"; });
    merge_siblings(Use::reading, 2, kMostRules + static_cast<size_t>(in_etc));
    drop_covered();
    word_warnings();
    return std::move(result_);
  }

 private:
  bool is_too_wide(std::string_view directory) const {
    const auto lies_in_it = [&](const std::string& path) { return is_within(path, directory); };
    return directory == "/" || lies_in_it(around_.home) || std::ranges::any_of(around_.credentials, lies_in_it);
  }

  bool is_credential(std::string_view path) const {
    return query::is_named_like_credentials(path) ||
           std::ranges::any_of(around_.credentials, [&](const std::string& known) { return is_within(path, known); });
  }

  // Rules are merged only where that is tidying: not into /var or /srv, nor over the project's neighbours.
  bool may_stand_for_its_files(std::string_view directory) const {
    const auto withheld = usage_.withheld.lower_bound(directory);
    if (withheld != usage_.withheld.end() && is_within(*withheld, directory)) return false;
    return !is_too_wide(directory) && parent_of(directory) != "/" &&
           !is_beneath(around_.working_directory, directory) && !is_credential(directory);
  }

  // The outermost thing that the run made, on the way to a path.
  std::optional<std::string_view> made_around(std::string_view path) const {
    std::optional<std::string_view> outermost;
    for (; path != "/"; path = parent_of(path)) {
      if (usage_.created.contains(path)) outermost = path;
    }
    return outermost;
  }

  // Its name may differ next time, or it may be gone, so the rule is for the directory that was there before. What a
  // program makes, it reads after a restart.
  void add_created(const std::string& path, Permissions permissions) {
    const std::string made(*made_around(path));
    const std::string directory(parent_of(made));
    if (is_granted_(directory, permissions)) return;
    if (!is_too_wide(directory)) return void(rules_[directory] |= permissions | kReadWriteCreate);
    made_in_wide_[directory].insert(made);
    const auto status = link_status_of(made);
    if (status && !S_ISLNK(status->st_mode) && !(S_ISDIR(status->st_mode) && is_too_wide(made)))
      rules_[made] |= permissions | kReadWriteCreate;
  }

  void add_used(const std::string& path, Permissions permissions) {
    if (permissions.has(Permission::read) && is_credential(path)) credentials_read_.insert(path);
    if (made_around(path)) return add_created(path, permissions);
    if (is_granted_(path, permissions) || is_promised(path, permissions)) return;
    const auto status = is_too_wide(path) ? status_of(path) : std::nullopt;
    if ((status && S_ISDIR(status->st_mode)) || is_beneath(parent_of(path), "/proc/self"))
      return void((only_lists(permissions) ? listed_wide_ : used_wide_).insert(path));
    rules_[path] |= permissions;
  }

  bool is_promised(const std::string& path, Permissions permissions) const {
    const auto found = find_enclosing(promised_, path);
    return found != promised_.end() && with_implied(found->second).has(permissions);
  }

  // They hold nothing private, and the next input will want another codec or module. The files of /etc stay single.
  void take_programs_whole() {
    GrantsByPath system;
    add_system(resolver_, system);
    const auto tree_of = [&](const auto& rule) {
      const auto outermost = std::ranges::find_if(system, [&](const auto& tree) {
        return tree.second.permissions.has(Permission::execute) && is_within(rule.first, tree.first);
      });
      return outermost != system.end() && use_in(rule.second) != Use::changing ? &outermost->first : nullptr;
    };
    if (static_cast<size_t>(std::ranges::count_if(rules_, tree_of)) <= kFewFiles && !usage_.promises.has(Promise::exec))
      return;
    PathUses trees;
    std::erase_if(rules_, [&](const auto& rule) {
      const std::string* const tree = tree_of(rule);
      if (tree != nullptr) trees[*tree] |= rule.second | kRead;
      return tree != nullptr;
    });
    for (const auto& [tree, permissions] : trees) rules_[tree] |= permissions;
  }

  void take_out_temporary_directories() {
    for (const std::string& directory : around_.temporary_directories) {
      const auto rule = rules_.find(directory);
      if (rule == rules_.end() || rule->second - Permission::list != kReadWriteCreate ||
          directory == around_.working_directory)
        continue;
      result_.tmppath = true;
      std::erase_if(rules_, [&](const auto& inner) {
        return is_within(inner.first, directory) && with_implied(kReadWriteCreate).has(inner.second) &&
               !is_within(inner.first, around_.working_directory);
      });
    }
  }

  // From the leaves up, each directory with enough rules of one use beneath it takes their place, until few are left.
  void merge_siblings(Use use, size_t enough, size_t few = 0) {
    std::map<std::string, size_t, LongestFirst> counts;
    for (const auto& [path, permissions] : rules_) {
      if (use_in(permissions) == use) ++counts[std::string(parent_of(path))];
    }
    while (!counts.empty() && rules_.size() > few) {
      const auto group = counts.extract(counts.begin());
      const std::string& directory = group.key();
      if (!may_stand_for_its_files(directory)) continue;
      counts[std::string(parent_of(directory))] +=
          group.mapped() < enough ? group.mapped() : merge_into(directory, use);
    }
  }

  // Returns how many rules of that use it has added.
  size_t merge_into(const std::string& directory, Use use) {
    Permissions merged;
    for (auto rule = rules_.upper_bound(directory); rule != rules_.end() && is_beneath(rule->first, directory);) {
      const bool goes = use_in(rule->second) == use;
      if (goes) merged |= rule->second;
      rule = goes ? rules_.erase(rule) : std::next(rule);
    }
    Permissions& own = rules_[directory];
    const bool was_counted = !own.empty() && use_in(own) == use;
    return use_in(own |= merged) == use && !was_counted ? 1 : 0;
  }

  // A read-only rule beneath a writable one would take the writing away, so it inherits that.
  void drop_covered() {
    for (auto rule = rules_.begin(); rule != rules_.end();) {
      Permissions above;
      for (std::string_view path = rule->first; path != "/";) {
        if (const auto outer = rules_.find(path = parent_of(path)); outer != rules_.end()) above |= outer->second;
      }
      if (with_implied(above).has(rule->second)) {
        rule = rules_.erase(rule);
        continue;
      }
      if (above.has_any(kModifying) && !only_lists(rule->second)) rule->second |= above;
      if (rule->second.has(Permission::read)) rule->second -= Permission::list;
      ++rule;
    }
  }

  void word_warnings() {
    std::vector<std::string>& warnings = result_.warnings;
    if (!credentials_read_.empty())
      warnings.push_back(text_of("the command read credentials: {}", some_of(credentials_read_)));
    for (const auto& [directory, made] : made_in_wide_) {
      warnings.push_back(
          text_of("the command made or removed {}; allowing that would open all of {}, so it has to exist beforehand",
                  some_of(made), directory));
    }
    if (!listed_wide_.empty()) {
      warnings.push_back(text_of("the command listed {}; that is left out, as l would show every name beneath it",
                                 some_of(listed_wide_)));
    }
    if (!used_wide_.empty())
      warnings.push_back(text_of("left out {}, as a rule for that would open too much", some_of(used_wide_)));
    if (!usage_.left_out.empty())
      warnings.push_back(text_of("left out writing {}, which programs do well without", some_of(usage_.left_out, 3)));
  }

  const Usage& usage_;
  const Surroundings& around_;
  const IsGranted& is_granted_;
  Resolver resolver_{this_machine()};
  PathUses promised_;
  Generalised result_;
  PathUses& rules_ = result_.rules;
  std::set<std::string> credentials_read_;
  std::map<std::string, std::set<std::string>> made_in_wide_;
  std::set<std::string> listed_wide_;
  std::set<std::string> used_wide_;
};

}  // namespace

Surroundings Surroundings::of_this_process() {
  Resolver resolver(this_machine());
  Surroundings around{sbx::working_directory(),
                      resolver.resolve(home_directory().value_or("/")).path,
                      {resolver.resolve("/tmp").path},
                      query::places_of_system_credentials()};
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

Generalised generalise(const Usage& usage, const Surroundings& surroundings, const IsGranted& is_granted) {
  return Generaliser(usage, surroundings, is_granted).run();
}

}  // namespace sbx::observe
