// Rows that deny, whatever was promised.
#pragma once

#include <asm/ioctls.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cerrno>

#include "seccomp/accept_gate.hpp"
#include "seccomp/rules/builder.hpp"
#include "seccomp/rules/sockets.hpp"

namespace sbx::seccomp::rules {

// Ways around Landlock and the namespaces. They enforce other rules of the policy, so naming the call lifts none.
constexpr void add_backstops(Builder& table) {
  table.fail(when(truncation_unmediated), "truncate", EACCES);
  table.fail(when(truncation_unmediated), "openat2", ENOSYS);
  for (const auto& [call, flags] : kOpenCalls) {
    table.fail(when(truncation_unmediated), call, EACCES, {flags.masked(O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC)});
    table.fail(when(truncation_unmediated), call, EACCES, {flags.masked(O_ACCMODE | O_TRUNC, O_ACCMODE | O_TRUNC)});
  }

  // Fast Open connects without connect(), which older kernels do not show to Landlock.
  table.fail(when(tcp_by_landlock), "sendto sendmmsg", EOPNOTSUPP, {arg(3).has_any(MSG_FASTOPEN)});
  table.fail(when(tcp_by_landlock), "sendmsg", EOPNOTSUPP, {arg(2).has_any(MSG_FASTOPEN)});

  // Landlock knows only plain TCP, and other protocols can pass for it on the wire.
  constexpr uint32_t kSmc = 43;
  table.fail(when(ports_by_landlock), "socket", EPROTONOSUPPORT,
             {kInternet, kStream, arg(2).between(IPPROTO_TCP + 1, ~0U)});
  table.fail(when(ports_by_landlock), "socket", EPROTONOSUPPORT,
             {kInternet, arg(1).masked(kSocketTypeMask, SOCK_SEQPACKET)});
  for (const uint32_t family : {kSmc, uint32_t{AF_RDS}})
    table.fail(when(ports_by_landlock), "socket", EAFNOSUPPORT, {arg(0).is(family)});
  table.fail(when(no_listening), "listen", EACCES);  // it would give an unbound socket a port

  // A network namespace does not contain vsock, which reaches the hypervisor.
  table.fail(when(own_network), "socket", EAFNOSUPPORT, {arg(0).is(AF_VSOCK)});
  table.fail(when(no_network), "socket socketpair", EACCES, {arg(0).between(AF_UNIX + 1, ~0U)});

  table.forbid(when(awaits_serving), "accept accept4", {arg(2).has_any(serving::kPassMask & ~serving::kPass)});
  table.forbid(when(awaits_serving), "accept accept4", {arg(2).lacks(serving::kPass)});
  table.fail(when(awaits_serving), "seccomp", serving::kProbeAnswer, {arg(0).is(serving::kProbe)});
}

constexpr void add_terminal_guard(Builder& table) {
  table.forbid(kAlways, "ioctl", {arg(1).is(TIOCSTI)});
  table.forbid(kAlways, "ioctl", {arg(1).is(TIOCLINUX)});
}

constexpr void add_base_guard(Builder& table) {
  constexpr uint32_t kNamespaces =
      CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;
  constexpr uint32_t kUserfaultfdFromDevice = 0xAA00;

  // ENOSYS sends programs to their fallbacks. The filter can see neither a ring's operations nor clone3's flags.
  table.fail(kAlways, "io_uring_setup io_uring_enter io_uring_register clone3", ENOSYS);
  table.forbid(kAlways, "clone", {arg(0).has_any(kNamespaces)});
  table.forbid(kAlways, "unshare", {arg(0).has_any(kNamespaces | CLONE_NEWTIME)});
  table.forbid(kAlways, "setns mount umount2 pivot_root mount_setattr move_mount open_tree open_tree_attr");
  table.forbid(kAlways, "fsopen fsconfig fsmount fspick");
  table.forbid(kAlways, "open_by_handle_at");  // reaches files that a mount covers
  table.forbid(kAlways, "bpf add_key request_key keyctl userfaultfd");
  table.forbid(kAlways, "ioctl", {arg(1).is(kUserfaultfdFromDevice)});
  table.forbid(kAlways, "init_module finit_module delete_module kexec_load kexec_file_load");
}

}  // namespace sbx::seccomp::rules
