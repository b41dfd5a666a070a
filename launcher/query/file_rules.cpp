#include "query/file_rules.hpp"

#include <fcntl.h>

#include <algorithm>

#include "policy/words.hpp"
#include "query/sight.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx::query {
namespace {

int access_mode_for(Permissions wanted) {
  return (wanted.has_any({Permission::read, Permission::list}) ? R_OK : 0) | (wanted.has_any(kModifying) ? W_OK : 0);
}

// What sbx hides of its own accord is not to be granted, and --hide comes after all other flags.
bool has_last_word(const HiddenPath& hidden, const std::string& path) {
  return !hidden.rule || (hidden.path == path && !hidden.is_match && hidden.origin.source == Origin::Source::flag);
}

// The same access, as it would be on the host. Nothing if it would fail there too.
std::optional<Obstacle> access_on_host(const FileQuestion& access, const Machine& machine) {
  Resolver resolver(machine);
  const ResolvedPath file = resolver.resolve(access.path);
  const bool opens = !access.needs.empty() && !access.must_be_new;
  const bool changes_entry = file.exists() ? access.changes_entry && !opens && !access.must_be_new : access.may_create;
  Obstacle wish{Obstacle::Kind::concealed, changes_entry ? std::string(parent_of(access.path)) : access.path};
  const ResolvedPath subject = changes_entry ? resolver.resolve(wish.path) : file;
  if (!subject.exists() || subject.per_process) return std::nullopt;
  wish.wanted = changes_entry ? access.needs | Permission::create : opens ? access.needs : Permissions();
  if (access.changes_metadata) wish.wanted = Permission::write;
  if (wish.wanted.empty() || wish.wanted == kRead) wish.wanted = subject.is_directory() ? Permission::list : kRead;
  const int mode = changes_entry ? W_OK : access_mode_for(access.needs & wish.wanted);
  return machine.permits(subject.path, mode) ? std::optional(wish) : std::nullopt;
}

}  // namespace

std::string_view subject_of(const FileQuestion& access) {
  return access.changes_entry ? parent_of(access.path) : access.path;
}

Permissions letters_for(const FileQuestion& access) {
  return access.changes_entry ? access.needs | Permission::create : access.needs;
}

FileRules::FileRules(const Plan& plan, const Machine& machine, Coverage coverage)
    : plan_(plan), machine_(machine), coverage_(std::move(coverage)) {
  for (const HiddenPath& hidden : plan.sandbox().hidden) hidden_[hidden.path] = &hidden;
}

std::string FileRules::name_of_view(const std::string& root) const {
  for (const Coverage::Rule* rule : coverage_.rules_over(root)) {
    if (rule->path == root && rule->grantor != Grantor::rule && rule->grantor != Grantor::promise) return rule->label;
  }
  return "readonly_root";
}

bool FileRules::is_concealed(const FileQuestion& access, bool is_hidden) const {
  const auto& [root, around] = layout_.enclosing(access.path);
  if (around.kind == Mount::Kind::blank && root == access.path)
    return !access.needs.empty() || access.changes_entry || access.changes_metadata;
  if (around.kind == Mount::Kind::blank) return access.error != 0;
  const bool is_absent =
      access.error == ENOENT && (around.is_own() || (is_hidden && around.kind == Mount::Kind::overlay));
  return is_absent && !(access.may_create && access.is_possible() && !access.is_on_read_only_mount());
}

// A private root has the directories on the way to what is granted, and nothing else of theirs.
bool FileRules::lists_only_part(const FileQuestion& access) const {
  const auto& [root, around] = layout_.enclosing(access.path);
  if (access.needs != Permission::list || access.error != 0 || root != "/" || access.path == "/" || !around.is_own())
    return false;
  return std::ranges::any_of(machine_.list_entries(access.path).value_or(std::vector<DirectoryEntry>()),
                             [&](const DirectoryEntry& entry) {
                               return !resolve_inside(layout_, machine_, join_path(access.path, entry.name)).exists();
                             });
}

// The host has the file, and the sandbox does not show it.
std::optional<Obstacle> FileRules::concealment_of(const FileQuestion& access) const {
  const auto& [root, around] = layout_.enclosing(access.path);
  const auto found = find_enclosing(hidden_, access.path);
  const HiddenPath* const hidden = found != hidden_.end() && is_within(found->first, root) ? found->second : nullptr;
  if (!is_concealed(access, hidden != nullptr) && !lists_only_part(access)) return std::nullopt;
  std::optional<Obstacle> obstacle = access_on_host(access, machine_);
  if (!obstacle) return std::nullopt;
  obstacle->cause = text_of("it is left out by {}", name_of_view(root));
  // A view may leave out what a rule hides as well, or a link to that, and granting it would lift both.
  const std::string real = Resolver(machine_).resolve(obstacle->path).path;
  const auto beyond = find_enclosing(hidden_, real);
  if (const HiddenPath* const rule = hidden == nullptr && beyond != hidden_.end() ? beyond->second : hidden) {
    obstacle->cause = text_of("it is hidden by {}", rule->origin.label);
    if (!rule->yields) obstacle->protector = rule->origin.label;
    obstacle->is_final = has_last_word(*rule, real);
  }
  return obstacle;
}

bool FileRules::replaces_read_only(const FileQuestion& access) const {
  if (!access.changes_entry || access.must_be_new || access.error != 0) return false;
  const Permissions own = coverage_.own(access.path);
  return !own.empty() && !only_lists(own) && !own.has_any(kModifying);
}

std::optional<Obstacle> FileRules::read_only_mount_of(const FileQuestion& access) const {
  if (replaces_read_only(access) && layout_.mounts.contains(access.path) && !access.is_on_read_only_mount() &&
      coverage_.by_rules(subject_of(access)).has(Permission::create)) {
    const Coverage::Rule& rule = *coverage_.rules_over(access.path)[0];
    return Obstacle{Obstacle::Kind::read_only, access.path, Permission::write,
                    text_of("it is read-only by {}", rule.text()), rule.label};
  }
  const bool stores = S_ISREG(access.mode) || S_ISDIR(access.mode);
  const bool writes =
      access.changes_entry || access.changes_metadata || (access.needs.has(Permission::write) && stores);
  const std::string subject(subject_of(access));
  if (!writes || !access.is_on_read_only_mount() || !machine_.is_on_writable_mount(subject)) return std::nullopt;
  const std::string& root = layout_.enclosing(subject).first;
  Obstacle obstacle{Obstacle::Kind::read_only, subject,
                    access.changes_metadata ? Permission::write : letters_for(access),
                    text_of("it is read-only under {}", name_of_view(root))};
  const Coverage::Rule* nearest = nullptr;
  for (const Coverage::Rule* rule : coverage_.rules_over(subject)) {
    if (rule->grantor != Grantor::rule || only_lists(rule->permissions)) continue;
    if (nearest == nullptr) obstacle.cause = text_of("it is read-only by {}", (nearest = rule)->text());
    if (rule != nearest && rule->permissions.has_any(kModifying)) obstacle.protector = nearest->label;
  }
  return obstacle;
}

Permissions FileRules::ungranted(std::string_view path, Permissions wanted, bool loading) const {
  const ProcessPlan& process = plan_.process();
  if (!process.confinement.path_rules || process.landlock_abi <= 0 || wanted.empty()) return {};
  return wanted - coverage_.by_rules(path) - coverage_.by_promises(path, loading);
}

std::optional<Obstacle> FileRules::obstacle_to(const FileQuestion& access, bool loading) const {
  const bool has_mounts = !plan_.sandbox().mounts.steps.empty();
  if (auto obstacle = has_mounts ? concealment_of(access) : std::nullopt) return obstacle;
  std::optional<Obstacle> obstacle = has_mounts ? read_only_mount_of(access) : std::nullopt;
  const std::string_view subject = subject_of(access);
  const bool cannot_connect = access.connects && S_ISSOCK(access.mode) && !coverage_.can_connect(subject);
  const Permissions lacking = !access.connects ? ungranted(subject, letters_for(access), loading)
                              : cannot_connect ? Permission::write
                                               : Permissions();
  if (!obstacle && !lacking.empty()) {
    obstacle = {Obstacle::Kind::ungranted, std::string(subject), lacking,
                text_of("no rule grants {} on {}", permission_letters(lacking), subject)};
    const auto over = coverage_.rules_over(subject);
    if (!over.empty()) obstacle->cause += text_of("; the nearest is {}", over[0]->text());
  }
  if (!obstacle || !access.is_possible()) return std::nullopt;
  // Where no rule shows it, nothing is mounted over what is hidden.
  if (const auto hidden = find_enclosing(hidden_, obstacle->path);
      hidden != hidden_.end() && obstacle->kind == Obstacle::Kind::ungranted && coverage_.by_rules(subject).empty()) {
    obstacle->cause = text_of("it is hidden by {}", obstacle->protector = hidden->second->origin.label);
    obstacle->is_final = has_last_word(*hidden->second, obstacle->path);
  }
  return obstacle;
}

bool FileRules::is_shown_along_with(std::string_view path, std::string_view directory) const {
  const auto hidden = find_enclosing(hidden_, path);
  const auto& [root, around] = layout_.enclosing(path);
  return (hidden == hidden_.end() || is_within(directory, hidden->first)) &&
         (around.kind == Mount::Kind::host || is_within(directory, root));
}

bool FileRules::allows(const std::string& path, Permissions wanted) const {
  const ResolvedPath seen = resolve_inside(layout_, machine_, path);
  const bool stores = S_ISREG(seen.mode) || S_ISDIR(seen.mode);
  return seen.exists() && ungranted(seen.path, wanted, false).empty() && shows_hosts_file(layout_, seen.path) &&
         !(stores && wanted.has_any(kModifying) && is_read_only_inside(layout_, seen.path));
}

std::string FileRules::grounds_for(const FileQuestion& access) const {
  const std::string_view subject = subject_of(access);
  std::vector<std::string> grounds;
  Permissions wanted = plan_.process().confinement.path_rules ? letters_for(access) : Permissions();
  for (const Coverage::Rule* rule : coverage_.rules_over(subject)) {
    if (with_implied(rule->permissions).has_any(wanted)) grounds.push_back(rule->text());
    wanted -= with_implied(rule->permissions);
  }
  std::string text = grounds.empty() ? "there are no path rules" : "it is granted by " + join(grounds, " and ");
  const Mount& around = layout_.enclosing(subject).second;
  if (layout_.nodes.contains(access.path) && !shows_hosts_file(layout_, access.path) && S_ISREG(access.mode))
    return text + "; the sandbox sees a copy of sbx's making";
  if (!letters_for(access).has_any(kModifying)) return text;
  const bool is_copy = around.kind == Mount::Kind::overlay || around.kind == Mount::Kind::link;
  return is_copy || around.is_own() ? text + "; the host's files stay as they are" : text;
}

}  // namespace sbx::query
