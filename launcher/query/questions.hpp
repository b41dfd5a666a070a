// What can be asked of a plan. Nothing here says who asks, or how they found the facts out.
#pragma once

#include <sys/types.h>

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "confine/confinement.hpp"
#include "seccomp/filter.hpp"
#include "util/ip_address.hpp"

namespace sbx::query {

// A name that is misspelt does not compile.
struct SyscallName {
  consteval SyscallName(const char* name) : id(kernel::syscall_id(name)) {}
  kernel::SyscallId id;
};

struct Syscall {
  kernel::SyscallId id = 0;
  std::array<uint64_t, 6> arguments{};

  static Syscall of(SyscallName name, std::array<uint64_t, 6> arguments = {}) { return {name.id, arguments}; }

  bool is(SyscallName wanted) const { return id == wanted.id; }
  std::string_view name() const { return kernel::syscall_name(id); }
  int number_at(size_t index) const { return static_cast<int>(arguments[index]); }
};

struct FileQuestion {
  std::string path;            // inside the sandbox; without symlinks, as far as it exists
  Permissions needs;           // on the file
  bool changes_entry = false;  // it creates, removes or renames, which takes `c` on the directory
  bool changes_metadata = false;
  bool may_create = false;  // it would make the file, if that is missing
  bool must_be_new = false;
  bool connects = false;  // to a socket
  int error = 0;          // of looking it up there
  mode_t mode = 0;
  std::string made;  // the outermost path, at or above it, that this run has made

  // These may cost system calls, so they are asked only where they matter.
  std::function<bool()> is_possible;  // but for the sandbox
  std::function<bool()> is_on_read_only_mount;
};

struct PortQuestion {
  Endpoint endpoint;
  std::string host;  // the name that the address stands for, or else the address
  bool binds = false;
  bool is_tcp = false;
  // For a loopback address: whether the host listens there, and the sandbox does not.
  std::function<bool()> only_the_host_listens;

  bool is_look_up() const { return !binds && endpoint.port == kDnsPort; }
};

// One thing that a program does, with all that has to be allowed for it.
struct Attempt {
  std::vector<Syscall> calls;
  std::vector<FileQuestion> files;
  std::optional<PortQuestion> port;
  Promises meant;  // if these would do, they are the cure, although another single promise might do too
  bool loading = false;
  seccomp::Identity self;
  bool is_first_process = false;  // for which alone a rule for /proc/self holds
};

}  // namespace sbx::query
