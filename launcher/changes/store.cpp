#include "changes/store.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/text.hpp"
#include "changes/lending.hpp"
#include "changes/slot_notes.hpp"
#include "host/local.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"
#include "util/tree.hpp"

namespace sbx::changes {
namespace {

constexpr const char* kUsedWork = "used-work";
constexpr std::string_view kFormat = "sbx-overlay 1";
constexpr unsigned kMaxSlots = 10'000;

// Paths need not be UTF-8, so this is not JSON.
std::string label_for(const std::string& project, const std::string& target) {
  return join(std::initializer_list<std::string_view>{kFormat, project, target, ""}, kNul);
}

constexpr const char* kOriginalNote = "/original";
constexpr const char* kBoxNote = "/box";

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
  slot.box = link_target_at(AT_FDCWD, path + kBoxNote);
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

bool is_for(const Slot& slot, const std::string& box) {
  return slot.box == box || (slot.box.empty() && is_shared_with_boxes(slot));
}

bool claim(Slot& slot, const std::string& box) {
  const auto found = read_slot(slot.path, slot.project);
  slot.made_in = found ? found->made_in : slot.project;
  slot.box = found ? found->box : box;
  if (found) return found->target == slot.target && !found->is_displaced && is_for(*found, box);
  const std::string note = slot.path + kBoxNote;
  unlink(note.c_str());
  if (!box.empty()) require(symlink(box.c_str(), note.c_str()), "write", note.c_str());
  replace_file(slot.path + "/label", label_for(slot.project, slot.target));
  return true;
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
    remove_if_unused(std::string(parent_of(lease.slot.path)));
  } catch (const Error&) {
    return;  // the next lease takes it over
  }
  std::for_each(lease.made.rbegin(), lease.made.rend(), [](const std::string& path) { rmdir(path.c_str()); });
}

// The root of an overlay shows the upper directory's mode and owner.
void make_upper(const Slot& slot) {
  const auto original = status_of(slot.target);
  if (!original) require(-1, "examine", slot.target.c_str());
  if (link_status_of(slot.upper())) {
    if (!noted_root_mode(slot) && is_fresh(slot)) note_root_mode(slot);
    return;
  }
  unlink((slot.path + "/mode").c_str());
  make_directory_like(slot.upper(), *original);
  note_root_mode(slot);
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

std::vector<Slot> slots_with_content() {
  std::vector<Slot> slots;
  for (const std::string& directory : project_directories(Area::overlays)) {
    try {
      for (Slot& slot : slots_in(directory)) {
        if (!is_fresh(slot)) slots.push_back(std::move(slot));
      }
    } catch (const Error&) {  // `store list` reports it
    }
  }
  return slots;
}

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
  for (const std::string& path : possible_projects(directory)) {
    if (std::vector<Slot> slots = slots_of(project_at(path)); !slots.empty()) return slots;
  }
  return {};
}

bool is_project_in_place(const Slot& slot) {
  const std::string directory(parent_of(slot.path));
  if (is_at(directory, slot.project, Area::overlays)) return true;
  if (!resolve_path(slot.project).is_directory()) return false;
  const Project there = project_at(slot.project);
  return directory == there.directory_by_path() && !predates(slot, there);
}

bool is_shared_with_boxes(const Slot& slot) { return !noted_root_mode(slot) && !is_fresh(slot); }

bool is_labelled_by_this_release(const Slot& slot) {
  const auto label = read_small_file(slot.path + "/label");
  return !label || is_known_label(split(*label, kNul));
}

void empty_slot(const Slot& slot) {
  const std::string discarded = slot.path + "/discarded";
  remove_tree(AT_FDCWD, discarded);
  if (rename(slot.upper().c_str(), discarded.c_str()) != 0) remove_tree(AT_FDCWD, slot.upper());
}

void remove_used_work(const Lease& lease) { remove_tree(lease.lock.get(), kUsedWork); }

Lease lease_slot(const Project& project, const std::string& target, const std::string& box,
                 const std::set<std::string>& hide_rules) {
  const std::vector<Slot> slots = slots_of(project);
  const bool has_displaced = std::any_of(slots.begin(), slots.end(), [&](const Slot& slot) {
    return slot.is_displaced && slot.target == target && !is_fresh(slot);
  });
  // Its own come first, even if a lower number has become free.
  std::vector<unsigned> own;
  std::set<unsigned> taken;
  for (const Slot& slot : slots) {
    if (slot.target != target || slot.is_displaced) continue;
    taken.insert(slot.number);
    if (is_for(slot, box)) own.push_back(slot.number);
  }
  bool is_spare = false;
  for (unsigned turn = 0; turn < kMaxSlots; ++turn) {
    const unsigned number = turn < own.size() ? own[turn] : turn - static_cast<unsigned>(own.size()) + 1;
    if (turn >= own.size() && taken.contains(number)) continue;
    Lease lease{.slot = slot_for(project, slots, target, number), .is_spare = std::exchange(is_spare, true)};
    Slot& slot = lease.slot;
    lease.made = make_directories(slot.path, S_IRWXU);
    lease.lock = lock_slot(slot);
    if (!lease.lock.valid() || !claim(slot, box)) continue;
    if (slots.empty()) note_path(project);
    note_outside_target(slot);
    lease.replaces_another = has_displaced && !lease.made.empty();
    make_upper(slot);
    recall_lent_files(slot);
    lease.common_hide_rules = note_run(slot, hide_rules);
    // A volatile mount leaves a mark there that would make the next one fail. Removing it takes a tenth of a
    // launch, so that is left until the sandbox is starting.
    remove_used_work(lease);
    if (renameat(lease.lock.get(), "work", lease.lock.get(), kUsedWork) != 0) remove_tree(lease.lock.get(), "work");
    make_directories(slot.work(), S_IRWXU);
    return lease;
  }
  fail("all {} overlays of {} are in use", kMaxSlots, target);
}

}  // namespace sbx::changes
