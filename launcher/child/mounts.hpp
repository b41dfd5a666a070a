#pragma once

#include <span>

#include "base/status.hpp"
#include "kernel/fd.hpp"
#include "plan/mount_steps.hpp"

namespace sbx::child {

// The actions of failures that have remedies of their own.
inline constexpr const char* kMountNew = "mount a new";
inline constexpr const char* kMountOverlay = "mount an overlay on";
inline constexpr const char* kOpenMountPoint = "open the mount point";

// Replays the steps in a mount namespace of the caller's own. `slots` has room for the plan's slots.
Status build_mounts(const MountPlan& plan, std::span<int> slots, std::span<const Fd> mappings);

}  // namespace sbx::child
