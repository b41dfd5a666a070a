// What the rule table says about one system call under one policy.
#pragma once

#include <array>
#include <span>

#include "seccomp/rule.hpp"

namespace sbx::seccomp {

struct Selection {
  Facts facts;
  kernel::SyscallSet allowed;  // `syscalls.allow`
  kernel::SyscallSet denied;   // `syscalls.deny`
};

// The rows that test arguments, in order, and the outcome when none of them matches.
class Decision {
 public:
  Decision(const Selection& selection, kernel::SyscallId call);

  std::span<const Rule* const> tested() const { return {tested_.data(), count_}; }
  uint8_t otherwise() const { return otherwise_; }
  bool operator==(const Decision& other) const;

  static constexpr size_t kMaxRows = 64;

 private:
  std::array<const Rule*, kMaxRows> tested_;
  size_t count_ = 0;
  uint8_t otherwise_;
};

// Whether stage 2 has any system call to take away from a stage 1 that let the loader work.
bool loader_allowance_matters(const Selection& exact);

Selection with_loader_allowance(Selection exact);

}  // namespace sbx::seccomp
