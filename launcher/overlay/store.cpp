#include "overlay/store.hpp"

#include <sys/file.h>
#include <unistd.h>

#include "host/resolver.hpp"
#include "util/environment.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"
#include "util/tree.hpp"

namespace sbx::overlay {
namespace {

constexpr std::string_view kFormat = "sbx-overlay 1";
constexpr unsigned kMaxSlots = 10'000;

// Only a first guess at a directory's name: each slot's label says whose it really is.
std::string name_for(std::string_view path) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char c : path) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  const std::string_view name = base_name(path).substr(0, 40);
  return text_of("{}-{:016x}", is_plain_word(name) ? name : "dir", hash);
}

std::string shelf_for(const std::string& working_directory) {
  const auto state = state_directory();
  if (!state) fail("kept overlays need a place: set HOME or XDG_STATE_HOME");
  return Resolver().resolve(text_of("{}/overlays/{}", *state, name_for(working_directory))).path;
}

// Paths need not be UTF-8, so this is not JSON.
std::string label_for(const std::string& working_directory, const std::string& target) {
  return join(std::initializer_list<std::string_view>{kFormat, working_directory, target, ""}, std::string_view("", 1));
}

// Invalid if it is taken.
Fd lock(const Slot& slot) {
  Fd directory = open_path(slot.path.c_str(), O_RDONLY | O_DIRECTORY);
  require(check(directory.get(), "open", slot.path.c_str()));
  if (flock(directory.get(), LOCK_EX | LOCK_NB) == 0) return directory;
  if (errno != EWOULDBLOCK) require(-1, "lock", slot.path.c_str());
  return {};
}

// The root of an overlay shows the upper directory's mode and owner.
void make_upper(const Slot& slot) {
  const auto original = status_of(slot.target);
  if (!original) require(-1, "examine", slot.target.c_str());
  make_directory_like(slot.upper(), *original);
}

bool claim(const Slot& slot, const std::string& label) {
  const std::string file = slot.path + "/label";
  if (const auto found = read_small_file(file)) {
    if (!found->starts_with(std::string(kFormat) + '\0')) fail("{} is damaged, or comes from a newer sbx", file);
    return found == label;
  }
  replace_file(file, label);
  return true;
}

}  // namespace

Lease lease_slot(const std::string& working_directory, const std::string& target) {
  const std::string stem = text_of("{}/{}", shelf_for(working_directory), name_for(target));
  for (unsigned number = 1; number <= kMaxSlots; ++number) {
    Lease lease{{text_of("{}.{}", stem, number), target, number}, {}};
    const Slot& slot = lease.slot;
    make_directories(slot.path, S_IRWXU);
    lease.lock = lock(slot);
    if (!lease.lock.valid() || !claim(slot, label_for(working_directory, target))) continue;
    make_upper(slot);
    // A volatile mount leaves a mark there that would make the next one fail.
    remove_tree(lease.lock.get(), "work");
    make_directories(slot.work(), S_IRWXU);
    return lease;
  }
  fail("all {} overlays of {} are in use", kMaxSlots, target);
}

}  // namespace sbx::overlay
