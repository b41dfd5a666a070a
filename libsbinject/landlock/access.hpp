// Landlock's rights, and which ABI version brought each. Distribution headers stop at ABI 2.
#pragma once

#include <cstdint>

namespace sbx::landlock {

inline constexpr int kNewestAbi = 11;

inline constexpr uint64_t kExecute = 1 << 0;
inline constexpr uint64_t kWriteFile = 1 << 1;
inline constexpr uint64_t kReadFile = 1 << 2;
inline constexpr uint64_t kReadDir = 1 << 3;
inline constexpr uint64_t kRemoveDir = 1 << 4;
inline constexpr uint64_t kRemoveFile = 1 << 5;
inline constexpr uint64_t kMakeChar = 1 << 6;
inline constexpr uint64_t kMakeDir = 1 << 7;
inline constexpr uint64_t kMakeReg = 1 << 8;
inline constexpr uint64_t kMakeSock = 1 << 9;
inline constexpr uint64_t kMakeFifo = 1 << 10;
inline constexpr uint64_t kMakeBlock = 1 << 11;
inline constexpr uint64_t kMakeSym = 1 << 12;
inline constexpr uint64_t kRefer = 1 << 13;
inline constexpr uint64_t kTruncate = 1 << 14;
inline constexpr uint64_t kIoctlDev = 1 << 15;
inline constexpr uint64_t kResolveUnix = 1 << 16;

// The only rights that a rule on a non-directory may carry.
inline constexpr uint64_t kFileRights = kExecute | kWriteFile | kReadFile | kTruncate | kIoctlDev | kResolveUnix;

inline constexpr uint64_t kBindTcp = 1 << 0;
inline constexpr uint64_t kConnectTcp = 1 << 1;
inline constexpr uint64_t kBindUdp = 1 << 2;
inline constexpr uint64_t kSendUdp = 1 << 3;

inline constexpr uint64_t kScopeAbstractSockets = 1 << 0;
inline constexpr uint64_t kScopeSignals = 1 << 1;

// Laid out as the kernel's landlock_ruleset_attr. Older kernels accept it as long as what they lack is zero.
struct Access {
  uint64_t fs = 0;
  uint64_t net = 0;
  uint64_t scopes = 0;

  constexpr bool empty() const { return (fs | net | scopes) == 0; }
  friend constexpr Access operator&(Access a, Access b) { return {a.fs & b.fs, a.net & b.net, a.scopes & b.scopes}; }
  friend constexpr bool operator==(Access, Access) = default;
};

// ABI 0 stands for a kernel without Landlock.
constexpr Access supported_by(int abi) {
  Access access;
  if (abi >= 1) access.fs |= kRefer - 1;
  if (abi >= 2) access.fs |= kRefer;
  if (abi >= 3) access.fs |= kTruncate;
  if (abi >= 4) access.net |= kBindTcp | kConnectTcp;
  if (abi >= 5) access.fs |= kIoctlDev;
  if (abi >= 6) access.scopes |= kScopeAbstractSockets | kScopeSignals;
  if (abi >= 9) access.fs |= kResolveUnix;
  if (abi >= 10) access.net |= kBindUdp | kSendUdp;
  return access;
}

}  // namespace sbx::landlock
