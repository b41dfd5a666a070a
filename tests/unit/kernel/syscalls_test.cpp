#include "kernel/syscalls.hpp"

#include <seccomp.h>

#include "support/unit.hpp"

namespace sbx::kernel {
namespace {

constexpr std::pair<Arch, uint32_t> kArchitectures[] = {{Arch::x86_64, SCMP_ARCH_X86_64},
                                                        {Arch::aarch64, SCMP_ARCH_AARCH64}};

TEST(Syscalls, EveryNumberThatLibseccompKnowsHasTheSameNameHere) {
  for (const auto& [arch, token] : kArchitectures) {
    size_t compared = 0;
    for (uint32_t number = 0; number < kSyscallNumberLimit; ++number) {
      const std::unique_ptr<char, void (*)(void*)> name(
          seccomp_syscall_resolve_num_arch(token, static_cast<int>(number)), free);
      if (!name) continue;
      const auto call = syscall_with_number(arch, number);
      ASSERT_TRUE(call) << name.get();
      EXPECT_EQ(syscall_name(*call), name.get());
      ++compared;
    }
    EXPECT_GT(compared, 300U);
  }
}

TEST(Syscalls, RecentCallsShareTheirNumbers) {
  constexpr uint32_t kFirstShared = 424;
  for (uint32_t number = kFirstShared; number < kSyscallNumberLimit; ++number) {
    EXPECT_TRUE(syscall_with_number(Arch::x86_64, number)) << number;
    EXPECT_EQ(syscall_with_number(Arch::x86_64, number), syscall_with_number(Arch::aarch64, number)) << number;
  }
  EXPECT_EQ(syscall_with_number(Arch::aarch64, 452), find_syscall("fchmodat2"));
}

TEST(Syscalls, NamesRoundTrip) {
  for (SyscallId call = 0; call < kSyscallCount; ++call) EXPECT_EQ(find_syscall(syscall_name(call)), call);
  EXPECT_FALSE(find_syscall("rea"));
}

}  // namespace
}  // namespace sbx::kernel
