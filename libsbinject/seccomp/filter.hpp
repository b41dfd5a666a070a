// Compiles the rule table, under one policy, to a seccomp filter.
#pragma once

#include <linux/seccomp.h>

#include <cerrno>
#include <cstdint>
#include <span>

#include "base/status.hpp"
#include "kernel/arch.hpp"
#include "seccomp/assembler.hpp"
#include "seccomp/decision.hpp"

namespace sbx::seccomp {

inline constexpr uint32_t kFailWithEperm = SECCOMP_RET_ERRNO | EPERM;
inline constexpr uint32_t kKillProcess = SECCOMP_RET_KILL_PROCESS;

// The argument register in which the launcher presents its cookie. No call that takes the cookie uses it.
inline constexpr uint8_t kCookieArgument = 5;

struct Identity {
  uint32_t pid = 0;
  uint32_t uid = 0;
  uint32_t gid = 0;
};

struct FilterSpec {
  Selection selection;
  uint32_t on_violation = kFailWithEperm;
  kernel::Arch arch = kernel::kNativeArch;
  Identity self;
  // If not 0, a secret that admits execve, and the write that reports its failure. exec wipes every copy of it.
  uint64_t cookie = 0;
  // Stage 1 is in place: judge only the calls that the loader allowance widened.
  bool only_loader_calls = false;
  bool all_threads = false;
  // If set, these calls and all that would be refused go to an observer, and sendmsg takes the cookie too.
  const kernel::SyscallSet* watched = nullptr;
  // If not, the observer gets only violations, and the calls that the loader allowance would widen.
  bool diverts_errors = true;
};

// The result replaces what `assembler` held, and is empty if it would be too long.
std::span<const sock_filter> compile(const FilterSpec& spec, Assembler& assembler);

Identity own_identity();

// Compiles the filter and installs it on the calling thread.
Status install(const FilterSpec& spec);

// An observed one yields its `listener`.
Status install(std::span<const sock_filter> code, bool all_threads = false, int* listener = nullptr);

}  // namespace sbx::seccomp
