// The part of a policy that a process can apply to itself. It says nothing about the kernel or the architecture.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/enum_set.hpp"
#include "kernel/syscalls.hpp"
#include "seccomp/promise.hpp"

namespace sbx {

enum class Penalty : uint8_t { eperm, kill };

enum class NetworkIsolation : uint8_t { none, own_namespace, filter };

// Under `serving`, a server is confined twice: as it starts, and at its first accept.
enum class Phase : uint8_t { only, starting, serving };

struct Confinement {
  std::optional<Promises> promises;  // absent: only the guards apply
  Promises file_promises;            // those that bring their files with them
  kernel::SyscallSet allowed_calls;
  kernel::SyscallSet denied_calls;
  Penalty penalty = Penalty::eperm;
  NetworkIsolation network = NetworkIsolation::none;
  bool path_rules = false;           // whatever is not granted is denied
  bool opens_without_rpath = false;  // some files are opened even without rpath, as a script by its interpreter
  bool own_pids = false;
  bool notifies = false;               // it may reach $NOTIFY_SOCKET
  bool abstract_sockets_open = false;  // because that is one, and Landlock opens all or none
  bool signals_open = false;   // for a process that may have children already, which Landlock would count as outside
  bool connect_ports = false;  // TCP connects only to the ports that are granted
  bool bind_ports = false;
  bool binds_nothing = false;  // no port is granted for binding
  bool best_effort = false;
  Phase phase = Phase::only;

  constexpr bool permits(Promise promise) const { return !promises || promises->has(promise); }
  // A filter cannot tell a routing socket's questions from its orders, so only a process whose orders the kernel
  // refuses gets one.
  constexpr void allow_for_net_admin() {
    if (promises) *promises -= Promise::route;
  }
  constexpr bool denies_opening() const {
    constexpr kernel::SyscallId kOpen = kernel::syscall_id("open");
    constexpr kernel::SyscallId kOpenAt = kernel::syscall_id("openat");
    return denied_calls.has(kOpenAt) && (denied_calls.has(kOpen) || kernel::kNativeArch != kernel::Arch::x86_64);
  }
  friend constexpr bool operator==(const Confinement&, const Confinement&) = default;
};

inline constexpr uint16_t kDnsPort = 53;

enum class Permission : uint8_t { read, write, execute, create, list };
using Permissions = EnumSet<Permission>;

inline constexpr std::string_view kPermissionLetters = "rwxcl";  // in the order of the enumeration

inline constexpr Permissions kRead = Permission::read;
inline constexpr Permissions kReadExecute = {Permission::read, Permission::execute};
inline constexpr Permissions kReadWrite = {Permission::read, Permission::write};
inline constexpr Permissions kReadWriteCreate = kReadWrite | Permission::create;
inline constexpr Permissions kAllPermissions = kReadWriteCreate | Permission::execute;
inline constexpr Permissions kModifying = {Permission::write, Permission::create};

// Reading includes listing.
constexpr Permissions with_implied(Permissions permissions) {
  return permissions.has(Permission::read) ? permissions | Permission::list : permissions;
}

constexpr Permissions without_implied(Permissions permissions) {
  return permissions.has(Permission::read) ? permissions - Permission::list : permissions;
}

enum class Grantor : uint8_t {
  rule,     // written in the policy: bounded by the promises
  view,     // a private directory: like a rule, but reaches no socket of the host
  listing,  // like a rule, but only for listing directories
  promise,  // part of a promise, or always granted: holds even without rpath, wpath or cpath
  loader,   // the loader allowance: stage 1 only, and no listing of directories
};

struct PortGrant {
  uint16_t port = 0;
  bool for_binding = false;

  friend constexpr bool operator==(const PortGrant&, const PortGrant&) = default;
};

struct Grant {
  const char* path = nullptr;
  Permissions permissions;
  Grantor grantor = Grantor::rule;
  bool optional = false;  // skipped if it cannot be opened
  bool resolved = false;  // it held no symlink a moment ago, and one there now is an error
  bool is_file = false;   // known not to be a directory, which saves a system call
};

}  // namespace sbx
