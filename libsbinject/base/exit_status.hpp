#pragma once

namespace sbx {

inline constexpr int kExitTimeout = 124;
inline constexpr int kExitRefused = 125;
inline constexpr int kExitNotExecutable = 126;
inline constexpr int kExitNotFound = 127;

}  // namespace sbx
