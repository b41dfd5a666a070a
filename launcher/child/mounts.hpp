#pragma once

#include <span>

#include "child/failure.hpp"
#include "kernel/fd.hpp"
#include "plan/mount_steps.hpp"

namespace sbx::child {

// Replays the steps in a mount namespace of the caller's own. `slots` has room for the plan's slots.
Failure build_mounts(const MountPlan& plan, std::span<int> slots, std::span<const Fd> mappings);

// For covers in a sandbox that runs. Each returns a negated errno, or else 0 or a mount that is not attached yet.
long clone_tree(int source, uint64_t added_attributes);
long make_blank_directory();
long make_blank_file(int dev_null);
long make_text_file(const std::string& text, bool as_link);  // all signals must be blocked
long make_writable_twin(int place);                          // of what sbx has made read-only itself
long attach_at(int mount, int target);
long detach(const char* mount_point);

// Empties the cache of names of the file system that is mounted there.
long forget_look_ups(const char* mount_point);

}  // namespace sbx::child
