#include "changes/inventory.hpp"

#include <ftw.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "changes/history.hpp"
#include "changes/repositories.hpp"
#include "changes/slot_notes.hpp"
#include "changes/workspace.hpp"
#include "host/local.hpp"
#include "util/files.hpp"
#include "util/tree.hpp"

namespace sbx::changes {
namespace {

constexpr uint64_t kBlock = 512;

struct Contents {
  uint64_t size = 0;
  size_t entries = 0;
  size_t files = 0;  // and directories that cannot be looked into
};

Contents contents_of(const std::string& directory) {
  constexpr int kMostDescriptors = 16;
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

StoredOverlay examine_upper(const Slot& slot) {
  const bool is_project_found = is_project_in_place(slot);
  const Contents contents = contents_of(slot.upper());
  // Each launch makes the work directory afresh.
  const auto used = link_status_of(slot.work());
  StoredOverlay overlay{slot, is_project_found, contents.size, used ? used->st_mtime : first_run_on(slot).tv_sec,
                        contents.files > 0 ? contents.files : contents.entries};
  // What has taken a lost project's path is no original of its changes.
  if (!slot.has_original() || (!is_project_found && is_within(slot.target, slot.project))) return overlay;
  try {
    const auto [changes, repositories] = differences_in(slot);
    overlay.changes = 0;
    for (size_t index = 0; index < changes.size(); ++index) overlay.changes += is_evident(changes, index) ? 0U : 1U;
    for (const GitPath& git : repositories) {
      const RepositoryReport report = review_repository(slot, git);
      overlay.changes += report.failure ? 1 : report.items.size();
    }
  } catch (const Error&) {  // a file that cannot be read; it counts, so that it is not pruned
    overlay.changes = std::max<size_t>(overlay.changes, 1);
  }
  return overlay;
}

StoredOverlay examine(const Slot& slot) {
  StoredOverlay overlay = examine_upper(slot);
  for (const std::string& directory : kept_beside(slot)) {
    overlay.size += contents_of(directory).size;
    ++overlay.changes;
  }
  return overlay;
}

bool is_in_place(const Project& project) { return is_at(project.directory, project.path, Area::history); }

std::optional<Project> project_of_history(const std::string& directory) {
  const auto path = noted_path(directory);
  if (!path) return std::nullopt;
  return Project{.path = *path, .directory = directory, .is_noted = true, .area = Area::history};
}

void add_steps(const Project& project, std::vector<StoredStep>& steps) {
  const History history(project);
  Beneath copies(history.copies());
  // A copy whose step has gone counts for the oldest that is left.
  std::map<uint64_t, uint64_t> sizes;
  for (const std::string& name : list_directory(history.copies()).value_or(std::vector<std::string>())) {
    const auto copy = copies.status_of(name);
    const uint64_t id = parse_number(name.substr(0, name.find('.')), UINT32_MAX).value_or(0);
    if (copy && !history.ids().empty())
      sizes[std::max<uint64_t>(id, history.ids().front())] += static_cast<uint64_t>(copy->st_blocks) * kBlock;
  }
  const bool is_found = is_in_place(project);
  for (const unsigned id : history.ids())
    steps.push_back(
        {project, is_found, history.read_heading(id), sizes[id] + contents_of(history.directory_of(id)).size});
}

}  // namespace

std::vector<std::string> kept_beside(const Slot& slot) {
  std::vector<std::string> directories{slot.outside(), slot.set_aside()};
  std::erase_if(directories,
                [](const std::string& path) { return !link_status_of(path) || contents_of(path).files == 0; });
  return directories;
}

std::vector<StoredOverlay> stored_overlays(const std::function<void(const Error&)>& complain) {
  // The user may be standing in a project that has been renamed.
  try {
    slots_around(working_directory());
  } catch (const Error&) {  // there is no working directory, or its trouble is met again below
  }
  std::vector<StoredOverlay> overlays;
  for (const std::string& directory : project_directories(Area::overlays)) {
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

std::vector<StoredStep> stored_steps(const std::function<void(const Error&)>& complain) {
  try {
    if (const auto here = History::find_around(working_directory())) note_path(*here);
  } catch (const Error&) {  // as for overlays
  }
  std::vector<StoredStep> steps;
  for (const std::string& directory : project_directories(Area::history)) {
    try {
      if (const auto project = project_of_history(directory)) add_steps(*project, steps);
    } catch (const Error& error) {
      complain(error);
    }
  }
  std::stable_sort(steps.begin(), steps.end(),
                   [](const StoredStep& a, const StoredStep& b) { return a.project.path < b.project.path; });
  return steps;
}

bool remove_history(const Project& project) {
  History history(project);
  const auto now = project_of_history(project.directory);
  if (now && is_in_place(*now)) return false;
  history.remove();
  return true;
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

void remove_remnants() {
  sweep_workspaces();
  for (const std::string& directory : project_directories(Area::history)) {
    try {
      if (const auto project = project_of_history(directory)) History(*project).tidy();
    } catch (const Error&) {  // `store list` reports it
    }
  }
  for (const std::string& directory : project_directories(Area::overlays)) {
    for (const auto& [name, type] : list_entries(directory).value_or(std::vector<DirectoryEntry>())) {
      if (!S_ISDIR(type)) continue;
      // A launch or a prune that was killed leaves a slot without an upper directory.
      const Slot slot{join_path(directory, name)};
      const Fd lock = lock_slot(slot);
      const bool is_remnant =
          lock.valid() && is_labelled_by_this_release(slot) && !link_status_of(slot.upper()) && errno == ENOENT;
      if (is_remnant) remove_tree(AT_FDCWD, slot.path);
    }
    remove_if_unused(directory);
  }
}

std::vector<Slot> ignored_by_launch(const std::string& project, const std::string& box,
                                    const std::set<std::string>& overlaid) {
  if (!may_have_other_slots(project, home_directory().value_or("/"))) return {};
  const std::string home = resolve_path(home_directory().value_or("/")).path;
  std::vector<Slot> slots = slots_of(project_at(project));
  std::erase_if(slots, [&](const Slot& slot) {
    return slot.target == home || slot.box != box || overlaid.contains(slot.target) || !slot.has_original() ||
           !has_changes(slot);
  });
  return slots;
}

}  // namespace sbx::changes
