// One step of a project's history, and its file. docs/architecture.md defines the format.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <map>
#include <string>

#include "util/path.hpp"

namespace sbx::changes {

// How a path was.
struct Record {
  // In the place of a mode. A snapshot does not hold what is there, and undo does not touch it.
  static constexpr mode_t kLeftOut = 1;

  mode_t mode = 0;  // 0 if nothing was there
  uid_t owner = 0;
  gid_t group = 0;
  off_t size = 0;
  ino_t inode = 0;  // 0 if it had only just been written, so that another write might not have moved its times
  timespec modified{};
  timespec changed{};
  std::string copy;  // the name of the file's copy

  static Record of(const struct stat& file);
  struct stat status() const;

  bool has_content() const { return S_ISREG(mode) || S_ISLNK(mode); }
  // Whether its inode and times prove that the file is still as recorded.
  bool vouches_for(const struct stat& file) const;
};

// By absolute path.
using Records = std::map<std::string, Record, PathOrder>;

struct Step {
  enum class Kind : uint8_t { snapshot, apply, undo };

  unsigned id = 0;
  Kind kind = Kind::snapshot;
  time_t time = 0;
  // For an undo, the step that it went back to. For a snapshot that only says how it differs from a later one, that
  // one.
  unsigned other = 0;
  size_t files = 0;     // how many it is about
  std::string command;  // that a snapshot was taken for
  Records records;      // of a snapshot, the whole project; of the others, what they replaced
};

std::string_view name_of(Step::Kind kind);

// Paths in the project are written relative to it, so that they follow a rename.
std::string write_step(const Step& step, const std::string& project);

// Quicker than parsing it.
void for_each_copy(std::string_view text, const std::string& name, const std::function<void(std::string_view)>& visit);

// `name` is for errors. Without `with_records`, the start of the text is enough.
Step parse_step(std::string_view text, const std::string& project, const std::string& name, bool with_records = true);

}  // namespace sbx::changes
