// lacking landlock|seccomp|namespaces|mounts|inotify|cgroups COMMAND...: runs a command as a host without it would.
// "mounts" lets unshare succeed and fails what follows, as Ubuntu's AppArmor does.
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <string>

#include "kernel/call.hpp"
#include "kernel/fd.hpp"
#include "seccomp/filter.hpp"

namespace {

using sbx::seccomp::Assembler;

class Refusals {
 public:
  void refuse(uint32_t number, uint32_t error) { next_ = code_.branch(BPF_JEQ, number, failure(error), next_); }

  void refuse_flags(uint32_t number, uint32_t flags) {
    const auto judged = code_.branch(BPF_JSET, flags, failure(EPERM), code_.give(SECCOMP_RET_ALLOW));
    next_ = code_.branch(BPF_JEQ, number, code_.load(offsetof(seccomp_data, args), judged), next_);
  }

  bool install() {
    code_.load(offsetof(seccomp_data, nr), next_);
    const auto code = code_.program();
    const sock_fprog program{static_cast<unsigned short>(code.size()), const_cast<sock_filter*>(code.data())};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
  }

 private:
  Assembler::Label failure(uint32_t error) { return code_.give(SECCOMP_RET_ERRNO | error); }

  Assembler code_;
  Assembler::Label next_ = code_.give(SECCOMP_RET_ALLOW);
};

bool cover_cgroups() {
  const auto put = [](const char* path, const std::string& text) {
    return sbx::write_all(sbx::open_path(path, O_WRONLY).get(), text) == 0;
  };
  const auto identity = [](unsigned id) { return std::to_string(id) + ' ' + std::to_string(id) + " 1"; };
  const uid_t user = geteuid();
  const gid_t group = getegid();
  if (user != 0 && !(unshare(CLONE_NEWUSER) == 0 && put("/proc/self/setgroups", "deny") &&
                     put("/proc/self/uid_map", identity(user)) && put("/proc/self/gid_map", identity(group))))
    return false;
  return unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
         mount("none", "/sys/fs/cgroup", "tmpfs", MS_RDONLY, nullptr) == 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const std::string_view feature = argv[1];
  Refusals refusals;
  if (feature == "landlock") {
    refusals.refuse(SYS_landlock_create_ruleset, ENOSYS);
  } else if (feature == "seccomp") {
    refusals.refuse(SYS_seccomp, ENOSYS);
  } else if (feature == "namespaces") {
    refusals.refuse(SYS_clone3, ENOSYS);
    for (const uint32_t call : {SYS_unshare, SYS_clone}) {
      refusals.refuse_flags(call, CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWIPC);
    }
  } else if (feature == "mounts") {
    for (const uint32_t call : {SYS_mount, SYS_fsopen, SYS_open_tree}) refusals.refuse(call, EACCES);
  } else if (feature == "inotify") {
    refusals.refuse(SYS_inotify_init1, EMFILE);
  } else if (feature != "cgroups" || !cover_cgroups()) {
    return 2;
  }
  if (refusals.install()) execvp(argv[2], argv + 2);
  return 2;
}
