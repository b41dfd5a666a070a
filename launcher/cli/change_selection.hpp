#pragma once

#include <string>
#include <vector>

#include "changes/apply.hpp"
#include "cli/arguments.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sbx::cli {

// The overlays of the project that this directory lies in, narrowed by --slot and the operands.
class ChangeSelection {
 public:
  ChangeSelection(const Arguments& arguments, bool locks);

  const std::vector<changes::Slot>& slots() const { return slots_; }

  // Leaves out, with a warning, the overlays whose original is gone. Only discarding can do without that.
  void pass_over_stranded();

  const std::string& project() const { return project_; }
  bool is_in_subdirectory() const { return here_ != project_; }

  // Relative to its target; "" is all of it.
  std::vector<std::string> paths_in(const changes::Slot& slot) const;

  // With the directories on the way, without which they could not be applied.
  std::vector<changes::Change> changes_in(const changes::Slot& slot) const;

  // The path as the user would type it here.
  std::string name_of(const std::string& path) const { return name_from(here_, path); }
  std::string name_from(const std::string& directory, const std::string& path) const;

 private:
  void find_project();
  void add_path(const std::string& operand);

  const std::string here_ = working_directory();
  std::string project_ = here_;
  std::vector<changes::Slot> slots_;
  std::vector<std::string> paths_;
  std::vector<Fd> locks_;
};

}  // namespace sbx::cli
