#include "changes/inventory.hpp"

#include <ftw.h>
#include <unistd.h>

#include <algorithm>

#include "changes/changes.hpp"
#include "host/local.hpp"
#include "util/files.hpp"
#include "util/tree.hpp"

namespace sbx::changes {
namespace {

struct Contents {
  uint64_t size = 0;
  size_t entries = 0;
  size_t files = 0;  // and directories that cannot be looked into
};

Contents contents_of(const std::string& directory) {
  constexpr int kMostDescriptors = 16;
  constexpr uint64_t kBlock = 512;
  static thread_local Contents found;  // nftw passes nothing on
  found = {};
  const auto count = [](const char* /*path*/, const struct stat* file, int kind, FTW* place) {
    if (kind != FTW_NS) found.size += static_cast<uint64_t>(file->st_blocks) * kBlock;
    if (place->level > 0) ++found.entries;
    if (kind != FTW_D) ++found.files;
    return 0;
  };
  require(nftw(directory.c_str(), count, kMostDescriptors, FTW_PHYS), "examine", directory.c_str());
  return found;
}

StoredOverlay examine(const Slot& slot) {
  const bool is_project_found = is_project_in_place(slot);
  const Contents contents = contents_of(slot.upper());
  // Each launch makes the work directory afresh.
  const auto used = link_status_of(slot.work());
  StoredOverlay overlay{slot, is_project_found, contents.size, used ? used->st_mtime : first_run_on(slot).tv_sec,
                        contents.files > 0 ? contents.files : contents.entries};
  // What has taken a lost project's path is no original of its changes.
  if (!slot.has_original() || (!is_project_found && is_within(slot.target, slot.project))) return overlay;
  try {
    const std::vector<Change> changes = changes_in(slot);
    overlay.changes = 0;
    for (size_t index = 0; index < changes.size(); ++index) overlay.changes += is_evident(changes, index) ? 0U : 1U;
  } catch (const Error&) {  // a file that cannot be read; it counts, so that it is not pruned
    overlay.changes = std::max<size_t>(overlay.changes, 1);
  }
  return overlay;
}

std::vector<std::string> project_directories() {
  const std::string top = overlays_directory();
  const auto entries = list_entries(top);
  if (!entries && errno != ENOENT) require(-1, "list", top.c_str());
  std::vector<std::string> directories;
  for (const auto& [name, type] : entries.value_or(std::vector<DirectoryEntry>())) {
    if (S_ISDIR(type)) directories.push_back(join_path(top, name));
  }
  return directories;
}

}  // namespace

std::vector<StoredOverlay> stored_overlays(const std::function<void(const Error&)>& complain) {
  // The user may be standing in a project that has been renamed.
  try {
    slots_around(working_directory());
  } catch (const Error&) {  // there is no working directory, or its trouble is met again below
  }
  std::vector<StoredOverlay> overlays;
  for (const std::string& directory : project_directories()) {
    try {
      for (const Slot& slot : slots_in(directory)) overlays.push_back(examine(slot));
    } catch (const Error& error) {
      complain(error);
    }
  }
  std::stable_sort(overlays.begin(), overlays.end(),
                   [](const StoredOverlay& a, const StoredOverlay& b) { return a.slot.project < b.slot.project; });
  return overlays;
}

bool remove_overlay(const StoredOverlay& overlay) {
  const Fd lock = lock_slot(overlay.slot);
  if (!lock.valid()) return false;
  // Read afresh, because a question may have waited meanwhile.
  const std::vector<Slot> slots = slots_in(std::string(parent_of(overlay.slot.path)));
  const auto slot =
      std::find_if(slots.begin(), slots.end(), [&](const Slot& now) { return now.path == overlay.slot.path; });
  if (slot == slots.end()) return false;
  const StoredOverlay now = examine(*slot);
  if (now.changes > overlay.changes || (now.changes > 0 && now.is_project_found)) return false;
  empty_slot(overlay.slot);
  remove_tree(AT_FDCWD, overlay.slot.path);
  return true;
}

void remove_empty_projects() {
  for (const std::string& directory : project_directories()) {
    bool has_slots = false;
    for (const auto& [name, type] : list_entries(directory).value_or(std::vector<DirectoryEntry>())) {
      if (!S_ISDIR(type)) continue;
      // A launch or a prune that was killed leaves a slot without an upper directory.
      const Slot slot{join_path(directory, name)};
      const Fd lock = lock_slot(slot);
      const bool is_remnant =
          lock.valid() && is_labelled_by_this_release(slot) && !link_status_of(slot.upper()) && errno == ENOENT;
      if (is_remnant) remove_tree(AT_FDCWD, slot.path);
      has_slots = has_slots || !is_remnant;
    }
    if (has_slots) continue;
    forget_path(directory);
    rmdir(directory.c_str());
  }
}

std::vector<Slot> ignored_by_launch(const std::set<std::string>& overlaid) {
  const std::string here = working_directory();
  if (!may_have_other_slots(here, home_directory().value_or("/"))) return {};
  const std::string home = resolve_path(home_directory().value_or("/")).path;
  std::vector<Slot> slots = slots_of(project_at(here));
  std::erase_if(slots, [&](const Slot& slot) {
    return slot.target == home || overlaid.contains(slot.target) || !slot.has_original() || !has_changes(slot);
  });
  return slots;
}

}  // namespace sbx::changes
