#pragma once

#include <cstdint>

namespace sbx::kernel {

enum class Arch : uint8_t { x86_64, aarch64 };

#if defined(__x86_64__) && !defined(__ILP32__)
inline constexpr Arch kNativeArch = Arch::x86_64;
#elif defined(__aarch64__) && defined(__AARCH64EL__)
inline constexpr Arch kNativeArch = Arch::aarch64;
#else
#error "sbx supports x86_64 and little-endian aarch64"
#endif

// The `arch` field that seccomp sees.
constexpr uint32_t audit_arch(Arch arch) { return arch == Arch::x86_64 ? 0xC000003E : 0xC00000B7; }

}  // namespace sbx::kernel
