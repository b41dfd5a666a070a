// An interpreter for seccomp filters, written from the kernel's rules and sharing nothing with the compiler.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <cstdint>
#include <span>

namespace sbx::testing {

struct FilterRun {
  uint32_t action = 0;
  unsigned steps = 0;
  bool read_arguments = false;  // which keeps the call out of the kernel's verdict cache
};

// Throws on an instruction that seccomp would reject, or a jump out of the program.
FilterRun interpret(std::span<const sock_filter> program, const seccomp_data& data);

}  // namespace sbx::testing
