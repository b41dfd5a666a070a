#pragma once

#include <string>
#include <vector>

#include "changes/apply.hpp"
#include "cli/arguments.hpp"
#include "cli/path_names.hpp"

namespace sbx::cli {

// The overlays of the project that this directory lies in, narrowed by the flags and the operands.
class ChangeSelection {
 public:
  ChangeSelection(const Arguments& arguments, bool locks);

  const std::vector<changes::Slot>& slots() const { return slots_; }
  const PathNames& names() const { return names_; }
  const std::vector<std::string>& named_paths() const { return paths_; }
  bool is_in_subdirectory() const { return names_.here() != names_.project(); }

  // Leaves out, with a warning, the overlays whose original is gone. Only discarding can do without that.
  void pass_over_stranded();

  // Relative to its target; "" is all of it.
  std::vector<std::string> paths_in(const changes::Slot& slot) const;

  // With the directories on the way, without which they could not be applied.
  changes::SlotChoice choice_in(const changes::Slot& slot) const;

 private:
  void narrow(const Arguments& arguments);
  void add_path(const std::string& operand);

  std::vector<changes::Slot> slots_;
  PathNames names_;
  std::vector<std::string> paths_;
  std::vector<Fd> locks_;
};

// What follows a change to say which overlay it is in, where its path does not.
std::string slot_remark(const changes::Slot& slot);

// The line for one item, and then those for its commits. `repository` is its name, or "." for none.
std::vector<std::string> lines_for(const git::Item& item, const std::string& repository);

}  // namespace sbx::cli
