#pragma once

#include <cstdint>

#include "base/status.hpp"
#include "kernel/fd.hpp"
#include "landlock/access.hpp"

namespace sbx::landlock {

// The kernel's ABI version, capped at kNewestAbi, or a negated errno.
int query_abi();

// One layer in the making. Until `create` succeeds it handles nothing, and rules added to it are ignored.
class Ruleset {
 public:
  Status create(Access handled);

  // Rights that the layer does not handle are left out. The result is the kernel's.
  long allow_beneath(int fd, uint64_t rights) const;
  Status allow_port(uint16_t port, uint64_t rights) const;

  Access handled() const { return handled_; }
  Fd take_fd() { return std::move(fd_); }

 private:
  Fd fd_;
  Access handled_;
};

inline constexpr int kAbiForThreads = 8;

// Restricts the calling thread, which must have no_new_privs, or all threads.
Status enforce(int ruleset, bool all_threads = false);

}  // namespace sbx::landlock
