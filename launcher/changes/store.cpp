#include "changes/store.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "host/local.hpp"
#include "host/resolver.hpp"
#include "util/environment.hpp"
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

// Only a first guess at a directory's name: each slot's label says whose it really is.
std::string name_for(std::string_view path) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char c : path) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  const std::string_view name = base_name(path).substr(0, 40);
  return text_of("{}-{:016x}", is_plain_word(name) ? name : "dir", hash);
}

std::string slots_directory_for(const std::string& working_directory) {
  const auto state = state_directory();
  if (!state) fail("kept overlays need a place: set HOME or XDG_STATE_HOME");
  return resolve_path(text_of("{}/overlays/{}", *state, name_for(working_directory))).path;
}

// Paths need not be UTF-8, so this is not JSON.
std::string label_for(const std::string& working_directory, const std::string& target) {
  return join(std::initializer_list<std::string_view>{kFormat, working_directory, target, ""}, kNul);
}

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

// An overlay without changes has no past.
std::set<std::string> note_run(const Slot& slot, const std::set<std::string>& rules) {
  const bool is_fresh = list_directory(slot.upper()).value_or(std::vector<std::string>(1)).empty();
  const std::set<std::string> stored = common_hide_rules_of(slot);
  std::set<std::string> common = rules;
  if (!is_fresh) std::erase_if(common, [&](const std::string& rule) { return !stored.contains(rule); });
  if (common != stored) replace_file(slot.path + "/hidden", join(common, kBetweenRules));
  if (!is_fresh) return common;
  unlink((slot.path + "/applied").c_str());
  timespec now[2];
  clock_gettime(CLOCK_REALTIME, &now[0]);
  now[1] = now[0];
  require(utimensat(AT_FDCWD, (slot.path + "/label").c_str(), now, 0), "note the time in", slot.path.c_str());
  return common;
}

std::optional<std::string> read_label(const std::string& slot_path) {
  auto label = read_small_file(slot_path + "/label");
  const auto fields = label ? split(*label, kNul) : std::vector<std::string_view>();
  if (label && (fields.size() != 3 || fields[0] != kFormat))
    fail("{}/label is damaged, or comes from a newer sbx", slot_path);
  return label;
}

bool claim(const Slot& slot, const std::string& label) {
  if (const auto found = read_label(slot.path)) return found == label;
  replace_file(slot.path + "/label", label);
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

std::vector<Slot> slots_of(const std::string& working_directory) {
  const std::string directory = slots_directory_for(working_directory);
  std::vector<Slot> slots;
  for (const std::string& name : list_directory(directory).value_or(std::vector<std::string>())) {
    const auto label = read_label(join_path(directory, name));
    if (!label || !link_status_of(join_path(directory, name) + "/upper")) continue;
    const auto fields = split(*label, kNul);
    const auto number = parse_number(name.substr(name.rfind('.') + 1), kMaxSlots);
    if (fields[1] == working_directory && number)
      slots.push_back({join_path(directory, name), std::string(fields[2]), static_cast<unsigned>(*number)});
  }
  std::sort(slots.begin(), slots.end(),
            [](const Slot& a, const Slot& b) { return std::tie(a.target, a.number) < std::tie(b.target, b.number); });
  return slots;
}

timespec first_run_on(const Slot& slot) { return link_status_of(slot.path + "/label").value().st_mtim; }

std::set<std::string> common_hide_rules_of(const Slot& slot) {
  const std::string text = read_small_file(slot.path + "/hidden").value_or("");
  std::set<std::string> rules;
  for (size_t start = 0, end = 0; start < text.size(); start = end + kBetweenRules.size()) {
    end = std::min(text.find(kBetweenRules, start), text.size());
    rules.insert(text.substr(start, end - start));
  }
  return rules;
}

Status note_namespace(int lock, int proc) {
  const std::string name = link_target_at(proc, "self/ns/mnt");
  return check(kernel::call(SYS_symlinkat, name.c_str(), lock, kNamespaceNote), "note that an overlay is mounted");
}

void forget_namespace(int lock) { unlinkat(lock, kNamespaceNote, 0); }

Lease lease_slot(const std::string& working_directory, const std::string& target,
                 const std::set<std::string>& hide_rules) {
  const std::string stem = text_of("{}/{}", slots_directory_for(working_directory), name_for(target));
  for (unsigned number = 1; number <= kMaxSlots; ++number) {
    Lease lease{{text_of("{}.{}", stem, number), target, number}, {}};
    const Slot& slot = lease.slot;
    lease.made = make_directories(slot.path, S_IRWXU);
    lease.lock = lock_slot(slot);
    if (!lease.lock.valid() || !claim(slot, label_for(working_directory, target))) continue;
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
