#include "child/namespaces.hpp"

#include <linux/mount.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "kernel/fd.hpp"

namespace sbx::child {

Status raise_loopback() {
  const Fd socket(kernel::call(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  SBX_TRY(check(socket.get(), "open a socket to configure the loopback interface"));
  ifreq request{};
  std::string_view("lo").copy(request.ifr_name, sizeof request.ifr_name);
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  return check(kernel::call(SYS_ioctl, socket.get(), SIOCSIFFLAGS, &request), "raise the loopback interface");
}

Status write_setting(const char* path, std::string_view value) {
  const Fd file = open_path(path, O_WRONLY);
  SBX_TRY(check(file.get(), "open", path));
  return check(write_all(file.get(), value), "write", path);
}

Status make_network() {
  SBX_TRY(check(kernel::call(SYS_unshare, CLONE_NEWNET), "create a network namespace"));
  return raise_loopback();
}

Status map_ids(const Namespaces& namespaces) {
  if ((namespaces.flags & CLONE_NEWUSER) == 0) return {};
  SBX_TRY(write_setting("/proc/self/setgroups", "deny"));
  SBX_TRY(write_setting("/proc/self/uid_map", namespaces.uid_map));
  return write_setting("/proc/self/gid_map", namespaces.gid_map);
}

Status make_mounts_private() {
  return check(kernel::call(SYS_mount, nullptr, "/", nullptr, MS_PRIVATE | MS_REC, nullptr), "make the mounts private");
}

}  // namespace sbx::child
