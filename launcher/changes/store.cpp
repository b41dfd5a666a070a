#include "changes/store.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/text.hpp"
#include "host/local.hpp"
#include "plan/project.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"
#include "util/tree.hpp"

namespace sbx::changes {
namespace {

constexpr std::string_view kFormat = "sbx-overlay 1";
constexpr unsigned kMaxSlots = 10'000;
constexpr std::string_view kNul("\0", 1);

// Paths need not be UTF-8, so this is not JSON.
std::string label_for(const std::string& project, const std::string& target) {
  return join(std::initializer_list<std::string_view>{kFormat, project, target, ""}, kNul);
}

constexpr const char* kOriginalNote = "/original";
constexpr const char* kNamespaceNote = "mounted-in";

bool is_still_mounted(int slot) {
  const std::string noted = link_target_at(slot, kNamespaceNote);
  if (noted.empty()) return false;
  for (const std::string& pid : list_directory("/proc").value_or(std::vector<std::string>())) {
    if (link_target_at(AT_FDCWD, text_of("/proc/{}/ns/mnt", pid)) == noted) return true;
  }
  forget_namespace(slot);
  return false;
}

// A rule can hold one NUL, so two stand between them.
constexpr std::string_view kBetweenRules("\0\0", 2);

std::string rebase_rule(const std::string& rule, const std::string& from, const std::string& to) {
  const size_t start = rule.starts_with('!') ? 1 : 0;
  const size_t end = std::min(rule.find('\0'), rule.size());
  return rule.substr(0, start) + rebase(rule.substr(start, end - start), from, to) + rule.substr(end);
}

bool is_fresh(const Slot& slot) { return list_directory(slot.upper()).value_or(std::vector<std::string>(1)).empty(); }

// An overlay without changes has no past.
std::set<std::string> note_run(const Slot& slot, const std::set<std::string>& rules) {
  const bool has_past = !is_fresh(slot);
  const std::set<std::string> stored = common_hide_rules_of(slot);
  std::set<std::string> common = rules;
  // One that names the project's old path would be read back as naming the new one.
  std::erase_if(common, [&](const std::string& rule) {
    return rebase_rule(rebase_rule(rule, slot.project, slot.made_in), slot.made_in, slot.project) != rule;
  });
  if (has_past) std::erase_if(common, [&](const std::string& rule) { return !stored.contains(rule); });
  if (common != stored) {
    std::vector<std::string> written;
    written.reserve(common.size());
    for (const std::string& rule : common) written.push_back(rebase_rule(rule, slot.project, slot.made_in));
    replace_file(slot.path + "/hidden", join(written, kBetweenRules));
  }
  if (has_past) return common;
  unlink((slot.path + "/applied").c_str());
  timespec now[2];
  clock_gettime(CLOCK_REALTIME, &now[0]);
  now[1] = now[0];
  require(utimensat(AT_FDCWD, (slot.path + "/label").c_str(), now, 0), "note the time in", slot.path.c_str());
  return common;
}

bool is_known_label(const std::vector<std::string_view>& fields) { return fields.size() == 3 && fields[0] == kFormat; }

// A target outside the project does not move with it, so it has an identity of its own. The home is its path.
void note_outside_target(const Slot& slot) {
  if (slot.target == home_directory()) return;
  const auto identity = is_within(slot.target, slot.project) ? std::nullopt : identity_name_of(slot.target);
  if (identity && !link_status_of(slot.path + kOriginalNote)) replace_file(slot.path + kOriginalNote, *identity);
}

// One that was renamed is found again if the project lies in it.
void find_outside_target(Slot& slot) {
  const auto identity = read_small_file(slot.path + kOriginalNote);
  if (!identity || identity_name_of(slot.target) == identity) return;
  for (std::string above = slot.project; above != "/";) {
    above = std::string(parent_of(above));
    if (identity_name_of(above) != identity) continue;
    slot.target = above;
    return;
  }
  slot.is_displaced = true;
}

// Whether release 0.1.0 last used the slot before the project's directory was made.
bool predates(const Slot& slot, const Project& project) {
  const auto status = link_status_of(slot.path);
  return status && std::tie(status->st_ctim.tv_sec, status->st_ctim.tv_nsec) <
                       std::tie(project.born.tv_sec, project.born.tv_nsec);
}

// Nothing if it has no label yet. Without a `project`, that is taken to be where the label says.
std::optional<Slot> read_slot(const std::string& path, const std::optional<std::string>& project) {
  const auto label = read_small_file(path + "/label");
  const auto number = parse_number(path.substr(path.rfind('.') + 1), kMaxSlots);
  if (!label || !number) return std::nullopt;
  const auto fields = split(*label, kNul);
  if (!is_known_label(fields)) fail("{}/label is damaged, or comes from a newer sbx", path);
  const std::string made_in(fields[1]);
  const std::string now = project.value_or(made_in);
  Slot slot{path, rebase(std::string(fields[2]), made_in, now), static_cast<unsigned>(*number), now, made_in};
  find_outside_target(slot);
  return slot;
}

std::vector<Slot> read_slots(const std::string& directory, const std::optional<std::string>& project) {
  std::vector<Slot> slots;
  for (const auto& [name, type] : list_entries(directory).value_or(std::vector<DirectoryEntry>())) {
    auto slot = S_ISDIR(type) ? read_slot(join_path(directory, name), project) : std::nullopt;
    if (slot && link_status_of(slot->upper())) slots.push_back(std::move(*slot));
  }
  std::sort(slots.begin(), slots.end(),
            [](const Slot& a, const Slot& b) { return std::tie(a.target, a.number) < std::tie(b.target, b.number); });
  return slots;
}

// The slot with this number, or else where a new one would go. The name is only a guess: the label says whose it is.
Slot slot_for(const Project& project, const std::vector<Slot>& slots, const std::string& target, unsigned number) {
  for (const Slot& slot : slots) {
    if (slot.target == target && slot.number == number && !slot.is_displaced) return slot;
  }
  for (std::string seed = target;; seed += '+') {
    const std::string path = text_of("{}/{}.{}", project.directory, name_for(seed), number);
    if (std::none_of(slots.begin(), slots.end(), [&](const Slot& other) { return other.path == path; }))
      return {path, target, number, project.path, project.path};
  }
}

// One rename for each, so that an interruption leaves every slot whole in one place or the other.
void adopt(const Project& project, const Slot& old) {
  make_directories(project.directory, S_IRWXU);
  note_path(project);
  const std::vector<Slot> slots = read_slots(project.directory, project.path);
  for (unsigned number = old.number; number <= kMaxSlots; ++number) {
    const std::string path = slot_for(project, slots, old.target, number).path;
    if (link_status_of(path)) continue;
    // ENOENT: another command has just done it.
    if (rename(old.path.c_str(), path.c_str()) == 0 || errno == ENOENT) return;
    if (errno != ENOTEMPTY && errno != EEXIST) require(-1, "move", old.path.c_str());
  }
}

bool claim(Slot& slot) {
  const auto found = read_slot(slot.path, slot.project);
  if (!found) replace_file(slot.path + "/label", label_for(slot.project, slot.target));
  slot.made_in = found ? found->made_in : slot.project;
  return !found || (found->target == slot.target && !found->is_displaced);
}

}  // namespace

Fd lock_slot(const Slot& slot) {
  Fd directory = open_path(slot.path.c_str(), O_RDONLY | O_DIRECTORY);
  if (directory.error() == ENOENT) return {};  // a rehearsal's, which has just been removed
  require(check(directory.get(), "open", slot.path.c_str()));
  if (flock(directory.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) require(-1, "lock", slot.path.c_str());
    return {};
  }
  struct stat status {};
  require(fstat(directory.get(), &status), "examine", slot.path.c_str());
  return status.st_nlink == 0 || is_still_mounted(directory.get()) ? Fd() : std::move(directory);
}

void remove_slot(const Lease& lease) {
  try {
    remove_tree(AT_FDCWD, lease.slot.path);
  } catch (const Error&) {
    return;  // the next lease takes it over
  }
  rmdir(std::string(parent_of(lease.slot.path)).c_str());
  std::for_each(lease.made.rbegin(), lease.made.rend(), [](const std::string& path) { rmdir(path.c_str()); });
}

// The root of an overlay shows the upper directory's mode and owner.
void make_upper(const Slot& slot) {
  const auto original = status_of(slot.target);
  if (!original) require(-1, "examine", slot.target.c_str());
  make_directory_like(slot.upper(), *original);
}

bool Slot::has_original() const {
  const auto original = link_status_of(target);
  return !is_displaced && original && S_ISDIR(original->st_mode);
}

std::vector<Slot> slots_of(const Project& project) {
  const std::string by_path = project.directory_by_path();
  std::vector<Slot> slots = read_slots(by_path, std::nullopt);
  std::erase_if(slots, [&](const Slot& slot) { return slot.project != project.path; });
  if (project.directory == by_path) return slots;
  std::erase_if(slots, [&](const Slot& old) { return predates(old, project); });
  for (const Slot& old : slots) adopt(project, old);
  if (!slots.empty()) rmdir(by_path.c_str());
  slots = read_slots(project.directory, project.path);
  if (!slots.empty()) note_path(project);
  return slots;
}

std::vector<Slot> slots_in(const std::string& directory) { return read_slots(directory, noted_path(directory)); }

std::vector<Slot> slots_of_predecessors(const Project& project) {
  const std::string top(parent_of(project.directory));
  std::vector<Slot> slots;
  for (const std::string& name : list_directory(top).value_or(std::vector<std::string>())) {
    const std::string directory = join_path(top, name);
    try {
      const bool is_by_path = directory == project.directory_by_path();
      if (directory == project.directory || (!is_by_path && noted_path(directory) != project.path)) continue;
      for (Slot& slot : slots_in(directory)) {
        if (!is_fresh(slot) && (!is_by_path || predates(slot, project))) slots.push_back(std::move(slot));
      }
    } catch (const Error&) {  // another project's trouble, which `store list` reports
    }
  }
  return slots;
}

std::string warning_of_predecessors(const Project& project) {
  return text_of(
      "{} is a new directory, and does not have the changes that the one before it had pending; `sbx-launch "
      "store list` shows those",
      project.path);
}

std::vector<Slot> slots_around(const std::string& directory) {
  Resolver resolver(this_machine());
  for (std::string path = directory;;) {
    std::vector<Slot> slots = slots_of(project_at(path));
    if (!slots.empty() || link_status_of(path + "/.git")) return slots;
    path = std::string(parent_of(path));
    if (is_home_or_above(path, resolver)) return {};
  }
}

bool is_project_in_place(const Slot& slot) {
  const ResolvedPath found = resolve_path(slot.project);
  if (!found.is_directory()) return !found.exists() && !found.is_missing();
  const Project there = project_at(slot.project);
  const std::string_view directory = parent_of(slot.path);
  return directory == there.directory || (directory == there.directory_by_path() && !predates(slot, there));
}

bool is_labelled_by_this_release(const Slot& slot) {
  const auto label = read_small_file(slot.path + "/label");
  return !label || is_known_label(split(*label, kNul));
}

void empty_slot(const Slot& slot) {
  const std::string discarded = slot.path + "/discarded";
  remove_tree(AT_FDCWD, discarded);
  if (rename(slot.upper().c_str(), discarded.c_str()) != 0) remove_tree(AT_FDCWD, slot.upper());
}

timespec first_run_on(const Slot& slot) { return link_status_of(slot.path + "/label").value().st_mtim; }

std::set<std::string> common_hide_rules_of(const Slot& slot) {
  const std::string text = read_small_file(slot.path + "/hidden").value_or("");
  std::set<std::string> rules;
  for (size_t start = 0, end = 0; start < text.size(); start = end + kBetweenRules.size()) {
    end = std::min(text.find(kBetweenRules, start), text.size());
    const std::string stored = text.substr(start, end - start);
    const std::string rule = rebase_rule(stored, slot.made_in, slot.project);
    // Otherwise it named the project's new path while the project was not there yet.
    if (rebase_rule(rule, slot.project, slot.made_in) == stored) rules.insert(rule);
  }
  return rules;
}

Status note_namespace(int lock, int proc) {
  const std::string name = link_target_at(proc, "self/ns/mnt");
  return check(kernel::call(SYS_symlinkat, name.c_str(), lock, kNamespaceNote), "note that an overlay is mounted");
}

void forget_namespace(int lock) { unlinkat(lock, kNamespaceNote, 0); }

Lease lease_slot(const Project& project, const std::string& target, const std::set<std::string>& hide_rules) {
  const std::vector<Slot> slots = slots_of(project);
  const bool has_displaced = std::any_of(slots.begin(), slots.end(), [&](const Slot& slot) {
    return slot.is_displaced && slot.target == target && !is_fresh(slot);
  });
  for (unsigned number = 1; number <= kMaxSlots; ++number) {
    Lease lease{slot_for(project, slots, target, number), {}};
    Slot& slot = lease.slot;
    lease.made = make_directories(slot.path, S_IRWXU);
    lease.lock = lock_slot(slot);
    if (!lease.lock.valid() || !claim(slot)) continue;
    if (slots.empty()) note_path(project);
    note_outside_target(slot);
    lease.replaces_another = has_displaced && !lease.made.empty();
    make_upper(slot);
    lease.common_hide_rules = note_run(slot, hide_rules);
    // A volatile mount leaves a mark there that would make the next one fail.
    remove_tree(lease.lock.get(), "work");
    make_directories(slot.work(), S_IRWXU);
    return lease;
  }
  fail("all {} overlays of {} are in use", kMaxSlots, target);
}

}  // namespace sbx::changes
