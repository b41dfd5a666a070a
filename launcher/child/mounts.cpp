#include "child/mounts.hpp"

#include <linux/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <climits>

#include "base/text.hpp"
#include "child/shared_clone.hpp"
#include "kernel/fd.hpp"
#include "util/modes.hpp"

namespace sbx::child {
namespace {

using namespace mount_step;
using kernel::call;

constexpr int kCloneOneFile = OPEN_TREE_CLONE | O_CLOEXEC | AT_SYMLINK_NOFOLLOW;

// Before Linux 6.15 only an attached mount can be copied, so a new one is lent this place for a moment.
constexpr const char* kLentPlace = "/etc";

long add_attributes(int directory, const char* path, int flags, uint64_t added) {
  const mount_attr attributes{.attr_set = added};
  return call(SYS_mount_setattr, directory, path, flags, &attributes, sizeof attributes);
}

// A file system in the making. The first failure sticks.
class Context {
 public:
  explicit Context(const char* type) : fd_(call(SYS_fsopen, type, FSOPEN_CLOEXEC)), result_(fd_.get()) {}

  void set(const char* key, const char* value = "") {
    const bool is_flag = *value == '\0';
    configure(is_flag ? FSCONFIG_SET_FLAG : FSCONFIG_SET_STRING, key, is_flag ? nullptr : value);
  }

  long mount(uint64_t attributes) {
    configure(FSCONFIG_CMD_CREATE, nullptr, nullptr);
    return result_ < 0 ? result_ : call(SYS_fsmount, fd_.get(), FSMOUNT_CLOEXEC, attributes);
  }

 private:
  void configure(int command, const char* key, const char* value) {
    if (result_ >= 0) result_ = call(SYS_fsconfig, fd_.get(), command, key, value, 0);
  }

  Fd fd_;
  long result_;
};

long copy_file(const char* path, int into) {
  const Fd original = open_resolved(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  struct stat status {};
  long result = original.valid() ? call(SYS_fstat, original.get(), &status) : original.get();
  for (long left = status.st_size; result >= 0 && left > 0; left -= result) {
    if ((result = call(SYS_sendfile, into, original.get(), nullptr, left)) == 0) break;
  }
  const timespec times[] = {status.st_atim, status.st_mtim};
  return result < 0 ? result : call(SYS_utimensat, into, nullptr, times, 0);
}

long make_node(int root, const char* path, const Node& node) {
  if (S_ISDIR(node.mode)) return call(SYS_mkdirat, root, path, node.mode & kModeBits);
  if (S_ISLNK(node.mode)) return call(SYS_symlinkat, node.content.c_str(), root, path);
  if (node.content.empty() && node.copy_of.empty()) return call(SYS_mknodat, root, path, node.mode, 0);
  const Fd file = open_at(root, path, O_WRONLY | O_CREAT | O_EXCL, node.mode & kAccessBits);
  if (!file.valid()) return file.get();
  return node.copy_of.empty() ? write_all(file.get(), node.content) : copy_file(node.copy_of.c_str(), file.get());
}

long make_text(int root, const char* name, std::string_view text) {
  const Fd file = open_at(root, name, O_WRONLY | O_CREAT | O_EXCL);
  const long result = file.valid() ? write_all(file.get(), text) : file.get();
  return result < 0 ? result : call(SYS_fchmod, file.get(), 0644);
}

class Replay {
 public:
  using Step = Failure::Step;

  Replay(std::span<int> slots, std::span<const Fd> mappings) : slots_(slots), mappings_(mappings) {}

  Status operator()(const CloneTree& step) {
    const char* const path = step.source.c_str();
    const Fd source = open_resolved(AT_FDCWD, path, O_PATH | (step.is_link ? O_NOFOLLOW : 0));
    SBX_TRY(check(source.get(), "open", path));
    SBX_TRY(fill(step.slot, clone_tree(source.get(), 0), "bind", path));
    if (step.mapping) {
      const mount_attr mapped{.attr_set = MOUNT_ATTR_IDMAP,
                              .userns_fd = static_cast<uint64_t>(mappings_[*step.mapping].get())};
      SBX_TRY(
          check(call(SYS_mount_setattr, slots_[step.slot], "", AT_EMPTY_PATH | AT_RECURSIVE, &mapped, sizeof mapped),
                "make an idmapped mount of", path));
    }
    if (step.attributes == 0) return {};
    return check(add_attributes(slots_[step.slot], "", AT_EMPTY_PATH | AT_RECURSIVE, step.attributes),
                 "make a read-only mount of", path);
  }

  Status operator()(const NewFilesystem& step) {
    const char* const type = name_of(step.type);
    Context context(type);
    for (const auto& [key, value] : step.options) context.set(key.c_str(), value.c_str());
    return blame(step.type == Filesystem::proc ? Step::mount_proc : Step::build_sandbox,
                 fill(step.slot, context.mount(step.attributes), "mount a new", type));
  }

  Status operator()(const MakeNode& step) const {
    constexpr const char* kAction = "create, in a private view,";
    const size_t slash = step.may_exist ? step.path.rfind('/') : std::string::npos;
    char parent[PATH_MAX];
    if (slash != std::string::npos) TextWriter{parent}.put({step.path.data(), slash});
    const Fd directory =
        slash != std::string::npos ? open_resolved(slots_[step.slot], parent, O_PATH | O_DIRECTORY) : Fd();
    const int root = slash != std::string::npos ? directory.get() : slots_[step.slot];
    SBX_TRY(check(root, kAction, step.path.c_str()));
    const char* const path = step.path.c_str() + (slash + 1);
    long result = make_node(root, path, step.node);
    if (result == -EEXIST && step.may_exist) return {};
    if (const auto& owner = step.node.owner; owner && result >= 0) {
      result = call(SYS_fchownat, root, path, owner->uid, owner->gid, AT_SYMLINK_NOFOLLOW);
      if (result == -EINVAL) return {};  // an owner whom this user namespace does not know
    }
    return check(result, kAction, step.path.c_str());
  }

  Status operator()(const LinkNode& step) const {
    const int root = slots_[step.slot];
    return check(call(SYS_linkat, root, step.existing.c_str(), root, step.path.c_str(), 0),
                 "create, in a private view,", step.path.c_str());
  }

  Status operator()(const CloneFiles& step) {
    if (clone_files(step).ok()) return {};
    SBX_TRY(attach(step.from, kLentPlace));
    SBX_TRY(clone_files(step));
    return check(detach(kLentPlace), "uncover", kLentPlace);
  }

  Status operator()(const OpenDirectory& step) {
    return fill(step.slot, open_resolved(AT_FDCWD, step.path.c_str(), O_PATH | O_DIRECTORY).release(), "open",
                step.path.c_str());
  }

  Status operator()(const NewOverlay& step) {
    Context context("overlay");
    set_layers(context, "lowerdir", step.lowers);
    set_layers(context, "upperdir", {&step.upper, 1});
    set_layers(context, "workdir", {&step.work, 1});
    context.set("userxattr");
    if (step.skips_sync) context.set("volatile");
    return blame(Step::mount_overlay,
                 fill(step.slot, context.mount(kInert), "mount an overlay on", step.target.c_str()));
  }

  Status operator()(const MakeReadOnly& step) const {
    return check(add_attributes(slots_[step.slot], "", AT_EMPTY_PATH, MOUNT_ATTR_RDONLY),
                 "make a private view read-only");
  }

  Status operator()(const MakeHostReadOnly& /*step*/) const {
    return check(add_attributes(AT_FDCWD, "/", AT_RECURSIVE, MOUNT_ATTR_RDONLY), "make the root read-only");
  }

  Status operator()(const Attach& step) {
    return attach(step.slot, step.target.c_str(), step.is_link ? O_NOFOLLOW : 0);
  }

  // The old root stays underneath, where no path leads: ".." from a mount on the root ends on the topmost mount.
  // pivot_root would be no safer, waits for the kernel's readers, and fails in an initramfs.
  Status operator()(const EnterRoot& step) {
    SBX_TRY(attach(step.slot, "/"));
    SBX_TRY(check(call(SYS_fchdir, slots_[step.slot]), "enter the private root"));
    return check(call(SYS_chroot, "."), "enter the private root");
  }

  // Of the failure.
  Step failed_step() const { return failed_step_; }

 private:
  Status blame(Step step, const Status& status) {
    if (!status.ok()) failed_step_ = step;
    return status;
  }

  Status fill(Slot slot, long result, const char* action, const char* subject) {
    slots_[slot] = static_cast<int>(result);
    return check(result, action, subject);
  }

  Status clone_files(const CloneFiles& step) {
    for (const Slot slot : step.files) {
      char name[16];
      TextWriter{name}.put_number(slot);
      SBX_TRY(fill(slot, call(SYS_open_tree, slots_[step.from], &name[0], kCloneOneFile), "bind a file of sbx's own",
                   nullptr));
    }
    return {};
  }

  Status attach(Slot slot, const char* path, int flags = 0) {
    const Fd target = open_resolved(AT_FDCWD, path, O_PATH | flags);
    SBX_TRY(blame(Step::open_mount_point, check(target.get(), "open the mount point", path)));
    return check(attach_at(slots_[slot], target.get()), "mount on", path);
  }

  void set_layers(Context& context, const char* key, std::span<const Layer> layers) const {
    char buffer[256];
    TextWriter value(buffer);
    for (const Layer& layer : layers) {
      value.put(&layer == layers.data() ? "" : ":").put("/proc/self/fd/");
      value.put_number(static_cast<uint64_t>(slots_[layer.slot])).put('/').put(layer.beneath);
    }
    context.set(key, buffer);
  }

  std::span<int> slots_;
  std::span<const Fd> mappings_;
  Step failed_step_ = Step::build_sandbox;
};

Status replay_all(const MountPlan& plan, Replay& replay, std::span<const int> slots) {
  // Every mount holds a descriptor, and modes are meant exactly.
  rlimit usual{};
  SBX_TRY(check(call(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &usual), "read the descriptor limit"));
  const rlimit raised{usual.rlim_max, usual.rlim_max};
  call(SYS_prlimit64, 0, RLIMIT_NOFILE, &raised, nullptr);
  const long usual_mask = call(SYS_umask, 0);

  for (const Any& step : plan.steps) SBX_TRY(std::visit(replay, step));

  for (const int fd : slots) call(SYS_close, fd);
  call(SYS_umask, usual_mask);
  return check(call(SYS_prlimit64, 0, RLIMIT_NOFILE, &usual, nullptr), "restore the descriptor limit");
}

}  // namespace

Failure build_mounts(const MountPlan& plan, std::span<int> slots, std::span<const Fd> mappings) {
  if (plan.steps.empty()) return {};
  Replay replay(slots, mappings);
  const Status status = replay_all(plan, replay, slots);
  return {replay.failed_step(), status};
}

long clone_tree(int source, uint64_t added_attributes) {
  Fd tree(call(SYS_open_tree, source, "", OPEN_TREE_CLONE | O_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH));
  if (!tree.valid() || added_attributes == 0) return tree.release();
  const long result = add_attributes(tree.get(), "", AT_EMPTY_PATH | AT_RECURSIVE, added_attributes);
  return result < 0 ? result : tree.release();
}

long make_writable_twin(int place) {
  Fd twin(call(SYS_open_tree, place, "", OPEN_TREE_CLONE | O_CLOEXEC | AT_EMPTY_PATH));
  const mount_attr writable{.attr_clr = MOUNT_ATTR_RDONLY};
  const long result =
      twin.valid() ? call(SYS_mount_setattr, twin.get(), "", AT_EMPTY_PATH, &writable, sizeof writable) : 0;
  return result < 0 ? result : twin.release();
}

long make_blank_directory() {
  Context context("tmpfs");
  context.set("mode", "0");
  return context.mount(kInert | MOUNT_ATTR_RDONLY);
}

long make_blank_file(int dev_null) { return clone_tree(dev_null, kInert | MOUNT_ATTR_RDONLY); }

// The place is lent in a child's copy of the namespace, so that no program sees it covered.
long make_text_file(const std::string& text, bool as_link) {
  constexpr const char* kName = "text";
  const Fd holder(Context("tmpfs").mount(kInert));
  if (!holder.valid()) return holder.get();
  long result = as_link ? call(SYS_symlinkat, text.c_str(), holder.get(), kName) : make_text(holder.get(), kName, text);
  if (result >= 0) result = add_attributes(holder.get(), "", AT_EMPTY_PATH, MOUNT_ATTR_RDONLY);
  if (result < 0) return result;
  result = -EINTR;
  const long pid = clone_until_exec(CLONE_VM | CLONE_FILES | CLONE_NEWNS, nullptr, [&] {
    result = attach_at(holder.get(), open_path(kLentPlace, O_PATH).get());
    if (result >= 0) result = call(SYS_open_tree, holder.get(), kName, kCloneOneFile);
  });
  if (pid > 0) call(SYS_wait4, pid, nullptr, 0, nullptr);
  return pid < 0 ? pid : result;
}

long forget_look_ups(const char* mount_point) {
  const Fd context(call(SYS_fspick, AT_FDCWD, mount_point, FSPICK_CLOEXEC));
  return context.valid() ? call(SYS_fsconfig, context.get(), FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0)
                         : context.get();
}

// Before glibc 2.36, the header that has MNT_DETACH cannot be included beside the kernel's.
long detach(const char* mount_point) { return call(SYS_umount2, mount_point, 2); }

long attach_at(int mount, int target) {
  return call(SYS_move_mount, mount, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

}  // namespace sbx::child
