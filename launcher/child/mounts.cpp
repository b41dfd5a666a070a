#include "child/mounts.hpp"

#include <linux/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "kernel/fd.hpp"

namespace sbx::child {
namespace {

using namespace mount_step;
using kernel::call;

long make_read_only(int directory, const char* path, int flags) {
  const mount_attr attributes{.attr_set = MOUNT_ATTR_RDONLY};
  return call(SYS_mount_setattr, directory, path, flags, &attributes, sizeof attributes);
}

class Replay {
 public:
  explicit Replay(std::span<int> slots) : slots_(slots) {}

  Status operator()(const CloneTree& step) {
    const Fd source = open_resolved(AT_FDCWD, step.source.c_str(), O_PATH);
    SBX_TRY(check(source.get(), "open", step.source.c_str()));
    const long tree = call(SYS_open_tree, source.get(), "", OPEN_TREE_CLONE | O_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH);
    SBX_TRY(fill(step.slot, tree, "bind", step.source.c_str()));
    if (!step.read_only) return {};
    return check(make_read_only(slots_[step.slot], "", AT_EMPTY_PATH | AT_RECURSIVE), "make a read-only mount of",
                 step.source.c_str());
  }

  Status operator()(const NewFilesystem& step) {
    constexpr const char* kAction = "mount a new";
    const char* const type = step.type.c_str();
    const Fd context(call(SYS_fsopen, type, FSOPEN_CLOEXEC));
    SBX_TRY(check(context.get(), kAction, type));
    for (const auto& [key, value] : step.options) {
      SBX_TRY(check(call(SYS_fsconfig, context.get(), value.empty() ? FSCONFIG_SET_FLAG : FSCONFIG_SET_STRING,
                         key.c_str(), value.empty() ? nullptr : value.c_str(), 0),
                    kAction, type));
    }
    SBX_TRY(check(call(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), kAction, type));
    return fill(step.slot, call(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, step.attributes), kAction, type);
  }

  Status operator()(const MakeNode& step) const {
    const int root = slots_[step.slot];
    const char* const path = step.path.c_str();
    const long result = S_ISDIR(step.mode)   ? call(SYS_mkdirat, root, path, step.mode & ALLPERMS)
                        : S_ISLNK(step.mode) ? call(SYS_symlinkat, step.content.c_str(), root, path)
                                             : call(SYS_mknodat, root, path, step.mode, 0);
    return check(result, "create, in a private view,", path);
  }

  Status operator()(const MakeReadOnly& step) const {
    return check(make_read_only(slots_[step.slot], "", AT_EMPTY_PATH), "make a private view read-only");
  }

  Status operator()(const MakeHostReadOnly& /*step*/) const {
    return check(make_read_only(AT_FDCWD, "/", AT_RECURSIVE), "make the root read-only");
  }

  Status operator()(const Attach& step) const {
    const Fd mount(slots_[step.slot]);
    const Fd target = open_resolved(AT_FDCWD, step.target.c_str(), O_PATH);
    SBX_TRY(check(target.get(), "open the mount point", step.target.c_str()));
    return check(
        call(SYS_move_mount, mount.get(), "", target.get(), "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
        "mount on", step.target.c_str());
  }

 private:
  Status fill(Slot slot, long result, const char* action, const char* subject) {
    slots_[slot] = static_cast<int>(result);
    return check(result, action, subject);
  }

  std::span<int> slots_;
};

}  // namespace

Status build_mounts(const MountPlan& plan, std::span<int> slots) {
  if (plan.steps.empty()) return {};
  // Every mount holds a descriptor until it is attached, and modes are meant exactly.
  rlimit usual{};
  SBX_TRY(check(call(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &usual), "read the descriptor limit"));
  const rlimit raised{usual.rlim_max, usual.rlim_max};
  call(SYS_prlimit64, 0, RLIMIT_NOFILE, &raised, nullptr);
  const long usual_mask = call(SYS_umask, 0);

  Replay replay(slots);
  for (const Any& step : plan.steps) SBX_TRY(std::visit(replay, step));

  call(SYS_umask, usual_mask);
  return check(call(SYS_prlimit64, 0, RLIMIT_NOFILE, &usual, nullptr), "restore the descriptor limit");
}

}  // namespace sbx::child
