#include "child/id_mapping.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "child/fresh_start.hpp"
#include "child/namespaces.hpp"
#include "util/error.hpp"

namespace sbx::child {

// A namespace can only be made, and named, by way of a process that is in it.
Fd make_id_mapping(const Account& owner, const Account& user) {
  const SignalsBlocked blocked;
  const long parent = kernel::call(SYS_getpid);
  const long pid = kernel::call(SYS_clone, CLONE_NEWUSER, 0, 0, 0, 0);
  if (pid == 0) {
    kernel::call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    while (kernel::call(SYS_getppid) == parent) kernel::call(SYS_ppoll, nullptr, 0, nullptr, nullptr);
    kernel::exit_process(0);
  }
  require(check(pid, "make a user namespace to map a project's owner"));
  const std::string files[] = {text_of("/proc/{}/uid_map", pid), text_of("/proc/{}/gid_map", pid)};
  Status status = write_setting(files[0].c_str(), text_of("{} {} 1", owner.uid, user.uid));
  if (status.ok()) status = write_setting(files[1].c_str(), text_of("{} {} 1", owner.gid, user.gid));
  Fd mapping = open_path(text_of("/proc/{}/ns/user", pid).c_str(), O_RDONLY);
  kill(static_cast<pid_t>(pid), SIGKILL);
  waitpid(static_cast<pid_t>(pid), nullptr, __WALL);
  require(status);
  require(check(mapping.get(), "open a user namespace"));
  return mapping;
}

}  // namespace sbx::child
