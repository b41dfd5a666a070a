// How the first filter of a policy with `serving` knows an accept that has come through the injector.
#pragma once

#include <cerrno>
#include <cstdint>

namespace sbx::serving {

// The address of its length ends in this byte, as no socklen_t's does. Unlike a spare register, that gets through
// libc's own accept, which is needed for cancellation.
inline constexpr uint32_t kPassMask = 0xff;
inline constexpr uint32_t kPass = 1;

// The filter answers this operation of seccomp() with that error.
inline constexpr uint32_t kProbe = 0x73627a;
inline constexpr int kProbeAnswer = EALREADY;

}  // namespace sbx::serving
