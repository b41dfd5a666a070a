// This thread's capabilities, without libcap, which allocates.
#pragma once

#include <linux/capability.h>

#include <cstdint>

#include "kernel/call.hpp"

namespace sbx::kernel {

class Capabilities {
 public:
  // Both give 0 or a negated errno.
  long read() { return call(SYS_capget, &header_, &halves_[0]); }
  long write() { return call(SYS_capset, &header_, &halves_[0]); }

  uint64_t effective() const { return uint64_t{halves_[1].effective} << 32 | halves_[0].effective; }
  uint64_t permitted() const { return uint64_t{halves_[1].permitted} << 32 | halves_[0].permitted; }

  void make_permitted_inheritable() {
    for (auto& half : halves_) half.inheritable |= half.permitted;
  }

 private:
  __user_cap_header_struct header_{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct halves_[_LINUX_CAPABILITY_U32S_3]{};
};

}  // namespace sbx::kernel
