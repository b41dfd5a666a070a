// The directory that launches start in, and where the store keeps what belongs to it.
#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sbx::changes {

// The parts of the store. Each has a directory for each project.
enum class Area : uint8_t { overlays, history };

struct Project {
  std::string path;       // as of now
  std::string directory;  // in the store; it need not exist yet
  timespec born{};        // zero if it is known by its path
  bool is_noted = false;  // the store has it at this path already
  Area area = Area::overlays;

  // Where release 0.1.0 kept its overlays.
  std::string directory_by_path() const;
};

// The parent of all projects' directories, without symlinks.
std::string directory_of(Area area);

// Those directories.
std::vector<std::string> project_directories(Area area);

// A file name that stands for a path.
std::string name_for(std::string_view path);

// It is known by its inode and birth time, so what is stored follows a rename, and a new directory at an old path
// starts afresh. Where those may change under the same directory, as on FAT, FUSE and network file systems, it is known
// by its path.
Project project_at(const std::string& path, Area area = Area::overlays);

// Where a command looks for its project: here and above, the nearest first. The search leaves no repository, and does
// not reach the home: a launch there has nothing to do with the projects beneath it.
std::vector<std::string> possible_projects(const std::string& directory);

// False only if it is certain that the project of this directory in the store is no longer at that path.
bool is_at(const std::string& directory, const std::string& path, Area area);

// A quick look, for every launch in a project: false only if it has no slot, or only those of `target`.
bool may_have_other_slots(const std::string& path, const std::string& target);

// What tells a directory from any other, before or after it. Nothing where only its path can.
std::optional<std::string> identity_name_of(const std::string& path);

// As release 0.1.0 knew every project.
Project project_known_by_path(const std::string& path, Area area = Area::overlays);

// Nothing can be looked up by inode, so the store notes where it last saw each project.
void note_path(const Project& project);
std::optional<std::string> noted_path(const std::string& directory);

// Removes a project's directory in the store, unless it holds a slot.
void remove_if_unused(const std::string& directory);

// A path that lay in the project when that was at `from`, as it is named with the project at `to`.
std::string rebase(const std::string& path, const std::string& from, const std::string& to);

}  // namespace sbx::changes
