#include "changes/project.hpp"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "host/local.hpp"
#include "plan/project.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::changes {
namespace {

constexpr std::string_view kProjectHeading = "sbx-project 1\n";

std::string note_in(const std::string& directory) { return directory + "/project"; }

bool has_stable_inodes(const std::string& path) {
  constexpr uint32_t kZfs = 0x2fc12fc1;
  constexpr uint32_t kBcachefs = 0xca451a4e;
  constexpr uint32_t kTypes[] = {
      EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC, kZfs, kBcachefs};
  struct statfs mount {};
  if (statfs(path.c_str(), &mount) != 0) {
    absent_because(errno, path.c_str());
    return false;
  }
  return std::find(std::begin(kTypes), std::end(kTypes), static_cast<uint32_t>(mount.f_type)) != std::end(kTypes);
}

struct Identity {
  std::string name;
  timespec born;
  std::pair<uint32_t, uint32_t> device;  // no part of the name, as it can change at each boot
};

std::optional<Identity> identity_of(const std::string& path) {
  struct statx file {};
  const long result = kernel::call(SYS_statx, AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &file);
  if (result < 0) return absent_because(static_cast<int>(-result), path.c_str());
  if ((file.stx_mask & STATX_BTIME) == 0 || !has_stable_inodes(path)) return std::nullopt;
  return Identity{text_of("{}-{}.{:09}", file.stx_ino, file.stx_btime.tv_sec, file.stx_btime.tv_nsec),
                  {file.stx_btime.tv_sec, file.stx_btime.tv_nsec},
                  {file.stx_dev_major, file.stx_dev_minor}};
}

// For a snapshot or a copy of a file system, which has the same inodes and times and is another project all the same.
std::string name_apart(const std::string& identity, const std::string& path) { return identity + '-' + name_for(path); }

std::string_view name_of(Area area) { return area == Area::overlays ? "overlays" : "history"; }

}  // namespace

std::string directory_of(Area area) {
  const auto state = state_directory();
  if (!state) fail("kept overlays and snapshots need a place: set HOME or XDG_STATE_HOME");
  return resolve_path(join_path(*state, name_of(area))).path;
}

std::vector<std::string> project_directories(Area area) {
  const std::string top = directory_of(area);
  const auto entries = list_entries(top);
  if (!entries && errno != ENOENT) require(-1, "list", top.c_str());
  std::vector<std::string> directories;
  for (const auto& [name, type] : entries.value_or(std::vector<DirectoryEntry>())) {
    if (S_ISDIR(type)) directories.push_back(join_path(top, name));
  }
  return directories;
}

std::string name_for(std::string_view path) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char c : path) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  const std::string_view name = base_name(path).substr(0, 40);
  return text_of("{}-{:016x}", is_plain_word(name) ? name : "dir", hash);
}

std::optional<std::string> identity_name_of(const std::string& path) {
  const auto identity = identity_of(path);
  return identity ? std::optional(identity->name) : std::nullopt;
}

std::string Project::directory_by_path() const { return join_path(parent_of(directory), name_for(path)); }

bool may_have_other_slots(const std::string& path, const std::string& target) {
  const auto state = state_directory();
  const Fd top = state ? open_path(join_path(*state, name_of(Area::overlays)).c_str(), O_PATH | O_DIRECTORY) : Fd();
  if (!top.valid()) return false;
  const std::string stem = name_for(target) + '.';
  const auto holds_others = [&](const std::string& name) {
    const auto entries = list_entries_at(top.get(), name.c_str()).value_or(std::vector<DirectoryEntry>());
    return std::any_of(entries.begin(), entries.end(), [&](const DirectoryEntry& entry) {
      return S_ISDIR(entry.type) && !entry.name.starts_with(stem);
    });
  };
  const auto identity = identity_name_of(path);
  return holds_others(name_for(path)) ||
         (identity && (holds_others(*identity) || holds_others(name_apart(*identity, path))));
}

Project project_known_by_path(const std::string& path, Area area) {
  return {.path = path, .directory = join_path(directory_of(area), name_for(path)), .area = area};
}

Project project_at(const std::string& path, Area area) {
  const auto identity = identity_of(path);
  if (!identity) return project_known_by_path(path, area);
  const std::string top = directory_of(area);
  const std::string directory = join_path(top, identity->name);
  const auto last_seen = noted_path(directory);
  if (last_seen == path) return {path, directory, identity->born, true, area};
  const auto twin = last_seen ? identity_of(*last_seen) : std::nullopt;
  const bool is_copy = twin && twin->name == identity->name && twin->device != identity->device;
  const std::string apart = join_path(top, name_apart(identity->name, path));
  return {path, is_copy || link_status_of(apart) ? apart : directory, identity->born, false, area};
}

std::vector<std::string> possible_projects(const std::string& directory) {
  Resolver resolver(this_machine());
  std::vector<std::string> paths{directory};
  while (!link_status_of(paths.back() + "/.git")) {
    std::string above(parent_of(paths.back()));
    if (is_home_or_above(above, resolver)) break;
    paths.push_back(std::move(above));
  }
  return paths;
}

bool is_at(const std::string& directory, const std::string& path, Area area) {
  const ResolvedPath found = resolve_path(path);
  return found.is_directory() ? directory == project_at(path, area).directory : !found.exists() && !found.is_missing();
}

void note_path(const Project& project) {
  const bool labels_say_it = project.area == Area::overlays && project.directory == project.directory_by_path();
  if (!project.is_noted && !labels_say_it && noted_path(project.directory) != project.path)
    replace_file(note_in(project.directory), std::string(kProjectHeading) + project.path);
}

std::optional<std::string> noted_path(const std::string& directory) {
  const auto note = read_small_file(note_in(directory));
  if (!note) return std::nullopt;
  std::string_view path = *note;
  if (!take_prefix(path, kProjectHeading) || !path.starts_with('/'))
    fail("{} is damaged, or comes from a newer sbx", note_in(directory));
  return std::string(path);
}

void remove_if_unused(const std::string& directory) {
  const auto entries = list_entries(directory);
  if (!entries || std::ranges::any_of(*entries, [](const DirectoryEntry& entry) { return S_ISDIR(entry.type); }))
    return;
  // A launch that makes a slot just now loses only the note, which the next command writes again.
  unlink(note_in(directory).c_str());
  rmdir(directory.c_str());
}

std::string rebase(const std::string& path, const std::string& from, const std::string& to) {
  if (from == to || !is_within(path, from)) return path;
  return path == from ? to : join_path(to, relative_to(path, from));
}

}  // namespace sbx::changes
