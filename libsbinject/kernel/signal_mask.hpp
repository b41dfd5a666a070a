#pragma once

#include <cstdint>

#include "kernel/call.hpp"

namespace sbx::kernel {

inline constexpr uint64_t kEverySignal = ~uint64_t{0};

// Not through libc, which would leave out the signals that it reserves for itself.
inline void change_mask(int how, uint64_t signals, uint64_t* previous = nullptr) {
  call(SYS_rt_sigprocmask, how, &signals, previous, sizeof signals);
}

}  // namespace sbx::kernel
