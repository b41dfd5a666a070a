// System calls by name, independent of the architecture.
#pragma once

#include <array>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string_view>

#include "base/text.hpp"
#include "kernel/arch.hpp"
#include "kernel/syscall_table.hpp"

namespace sbx::kernel {

// An index into kSyscallTable. It changes between releases, so only names are ever stored.
using SyscallId = uint16_t;

inline constexpr size_t kSyscallCount = std::size(kSyscallTable);
inline constexpr uint32_t kSyscallNumberLimit = 473;

std::string_view syscall_name(SyscallId id);
std::optional<SyscallId> find_syscall(std::string_view name);
std::optional<SyscallId> syscall_with_number(Arch arch, uint32_t number);

// Never defined: reaching it in a constant expression is the compile error for a misspelt name.
SyscallId no_such_syscall();

// For constant expressions only.
constexpr SyscallId syscall_id(std::string_view name) {
  size_t low = 0;
  size_t high = kSyscallCount;
  while (high - low > 1) {
    const size_t middle = (low + high) / 2;
    (name < kSyscallTable[middle].name ? high : low) = middle;
  }
  return kSyscallTable[low].name == name ? static_cast<SyscallId>(low) : no_such_syscall();
}

class SyscallSet {
 public:
  // Names are separated by spaces.
  static consteval SyscallSet of(std::string_view names) {
    SyscallSet set;
    while (!names.empty()) set.add(syscall_id(take_field(names, " ")));
    return set;
  }

  constexpr void add(SyscallId id) { words_[id / 64] |= bit(id); }
  constexpr void remove(SyscallId id) { words_[id / 64] &= ~bit(id); }
  constexpr bool has(SyscallId id) const { return (words_[id / 64] & bit(id)) != 0; }
  constexpr bool has_any(const SyscallSet& other) const {
    uint64_t shared = 0;
    for (size_t i = 0; i < words_.size(); ++i) shared |= words_[i] & other.words_[i];
    return shared != 0;
  }
  constexpr bool empty() const { return !has_any(*this); }
  friend constexpr bool operator==(const SyscallSet&, const SyscallSet&) = default;

  template <typename Visit>
  constexpr void for_each(Visit visit) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      for (uint64_t rest = words_[i]; rest != 0; rest &= rest - 1) {
        visit(static_cast<SyscallId>(i * 64 + static_cast<size_t>(__builtin_ctzll(rest))));
      }
    }
  }

 private:
  static constexpr uint64_t bit(SyscallId id) { return uint64_t{1} << (id % 64); }

  std::array<uint64_t, (kSyscallCount + 63) / 64> words_{};
};

}  // namespace sbx::kernel
