#include "child/network_helper.hpp"

#include <linux/sockios.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/exit_status.hpp"
#include "child/namespaces.hpp"
#include "child/placement.hpp"
#include "kernel/fd.hpp"

namespace sbx::child {

void NetworkHelper::start() {
  is_wanted_ = true;
  pid_ = clone(make_namespace, std::end(stack_), CLONE_VM | CLONE_FILES | CLONE_FS, this);
  if (pid_ > 0) keep_off_own_cpu(pid_);
}

int NetworkHelper::make_namespace(void* self) {
  if (kernel::call(SYS_unshare, CLONE_NEWNET) < 0 || !raise_loopback().ok()) return 0;
  // /proc may be covered by now, but a socket knows its namespace too.
  const Fd socket(kernel::call(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  static_cast<NetworkHelper*>(self)->namespace_ = static_cast<int>(kernel::call(SYS_ioctl, socket.get(), SIOCGSKNS));
  return 0;
}

// The helper runs on this object, so there is no going on without its end.
void NetworkHelper::wait() {
  if (pid_ > 0 && waitpid(std::exchange(pid_, -1), nullptr, __WALL) < 0) kernel::exit_process(kExitRefused);
}

Status NetworkHelper::enter() {
  if (!is_wanted_) return {};
  wait();
  const Fd made(namespace_);
  if (made.valid() && kernel::call(SYS_setns, made.get(), CLONE_NEWNET) == 0) return {};
  SBX_TRY(check(kernel::call(SYS_unshare, CLONE_NEWNET), "create a network namespace"));
  return raise_loopback();
}

}  // namespace sbx::child
