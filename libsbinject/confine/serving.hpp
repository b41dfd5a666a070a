// What the launcher and the injector's build for `serving` agree on.
#pragma once

#include <cstdint>
#include <string_view>

#include "kernel/call.hpp"
#include "seccomp/accept_gate.hpp"

namespace sbx::serving {

inline constexpr std::string_view kLibraryName = "libsbinject-serving.so";

// Holds the serving part of a policy. It stays in the environment, for the server that a wrapper starts.
inline constexpr std::string_view kVariable = "SBX_SERVING";

// As the operation of seccomp(), it tells an observer that this process narrows, and with which Landlock ABI.
inline constexpr uint64_t kMark = 0x736279;

// If so, a second policy's injector would pass the gate without narrowing to the first.
inline bool is_in_force() { return kernel::call(SYS_seccomp, kProbe, 0, nullptr) == -kProbeAnswer; }

struct Manner {
  bool filter_only = false;  // the process could not open the paths of a Landlock layer
  bool in_memory = false;    // this build came as the launcher's stage 2, and has to do that too
  bool observed = false;     // an observer takes the calls away, when it sees the mark
  bool audited = false;      // nobody takes anything away
};

}  // namespace sbx::serving
