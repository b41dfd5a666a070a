#pragma once

#include <sys/types.h>

namespace sbx {

inline constexpr mode_t kModeBits = 07777;   // all but the file's type
inline constexpr mode_t kAccessBits = 0777;  // without setuid, setgid and sticky

}  // namespace sbx
