// A place to mount on, in a sandbox that runs. The programs there may have made any name on the way.
#pragma once

#include "kernel/fd.hpp"
#include "plan/sandbox_plan.hpp"

namespace sbx::control {

// To be used in the sandbox's mount namespace. It makes what is missing, and only in the sandbox's own directories.
class MountPoint {
 public:
  explicit MountPoint(const SandboxPlan& sandbox) : sandbox_(sandbox) {}

  // Both throw.
  Fd make(const std::string& path, mode_t type);
  void make_link(const Symlink& link);

  // As far as it is still empty.
  void remove_what_was_made();

 private:
  struct Made {
    Fd parent;
    std::string name;
    mode_t type;
  };

  void note_made(std::string_view path, Made made);
  Fd enter(const Fd& parent, const std::string& path, mode_t type);
  Fd writable_view_of(const Fd& directory, std::string_view path) const;

  const SandboxPlan& sandbox_;
  std::vector<Made> made_;
};

// Whether the path leads to something that is no cover.
bool is_in_view(const std::string& path);

}  // namespace sbx::control
