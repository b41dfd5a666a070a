#pragma once

#include <string>
#include <vector>

#include "changes/apply.hpp"
#include "cli/arguments.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sbx::cli {

// The overlays of this directory, narrowed by --slot and the operands.
class ChangeSelection {
 public:
  ChangeSelection(const Arguments& arguments, bool locks);

  const std::vector<changes::Slot>& slots() const { return slots_; }

  // Relative to its target; "" is all of it.
  std::vector<std::string> paths_in(const changes::Slot& slot) const;

  // With the directories on the way, without which they could not be applied.
  std::vector<changes::Change> changes_in(const changes::Slot& slot) const;

  // The path as the user would type it here.
  std::string name_of(const std::string& path) const;

 private:
  void add_path(const std::string& operand);

  const std::string here_ = working_directory();
  std::vector<changes::Slot> slots_;
  std::vector<std::string> paths_;
  std::vector<Fd> locks_;
};

}  // namespace sbx::cli
