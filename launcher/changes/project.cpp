#include "changes/project.hpp"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "host/local.hpp"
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

}  // namespace

std::string overlays_directory() {
  const auto state = state_directory();
  if (!state) fail("kept overlays need a place: set HOME or XDG_STATE_HOME");
  return resolve_path(*state + "/overlays").path;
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
  const Fd top = state ? open_path((*state + "/overlays").c_str(), O_PATH | O_DIRECTORY) : Fd();
  if (!top.valid()) return false;
  const std::string stem = name_for(target) + '.';
  const auto holds_others = [&](const std::string& name) {
    const auto entries = list_entries_at(top.get(), name.c_str()).value_or(std::vector<DirectoryEntry>());
    return std::any_of(entries.begin(), entries.end(), [&](const DirectoryEntry& entry) {
      return S_ISDIR(entry.type) && !entry.name.starts_with(stem);
    });
  };
  const std::string by_path = name_for(path);
  const auto identity = identity_name_of(path);
  return holds_others(by_path) || (identity && (holds_others(*identity) || holds_others(*identity + '-' + by_path)));
}

Project project_known_by_path(const std::string& path) {
  return {path, join_path(overlays_directory(), name_for(path))};
}

Project project_at(const std::string& path) {
  const auto identity = identity_of(path);
  if (!identity) return project_known_by_path(path);
  const std::string directory = join_path(overlays_directory(), identity->name);
  // A snapshot or a copy of a file system has the same inodes and times, and is another project all the same.
  const std::string apart = text_of("{}-{}", directory, name_for(path));
  const auto last_seen = noted_path(directory);
  if (last_seen == path) return {path, directory, identity->born, true};
  const auto twin = last_seen ? identity_of(*last_seen) : std::nullopt;
  const bool is_copy = twin && twin->name == identity->name && twin->device != identity->device;
  return {path, is_copy || link_status_of(apart) ? apart : directory, identity->born};
}

void note_path(const Project& project) {
  // Of one that is known by its path, the labels say it.
  if (!project.is_noted && project.directory != project.directory_by_path() &&
      noted_path(project.directory) != project.path)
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

void forget_path(const std::string& directory) { unlink(note_in(directory).c_str()); }

std::string rebase(const std::string& path, const std::string& from, const std::string& to) {
  if (from == to || !is_within(path, from)) return path;
  return path == from ? to : join_path(to, relative_to(path, from));
}

}  // namespace sbx::changes
