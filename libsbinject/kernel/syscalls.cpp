#include "kernel/syscalls.hpp"

#include <algorithm>

namespace sbx::kernel {
namespace {

static_assert(std::is_sorted(std::begin(kSyscallTable), std::end(kSyscallTable),
                             [](const SyscallRow& a, const SyscallRow& b) { return a.name < b.name; }));

constexpr size_t total_name_length() {
  size_t length = 0;
  for (const SyscallRow& row : kSyscallTable) length += row.name.size();
  return length;
}

// Offsets instead of pointers: every pointer would cost each launch a relocation.
struct PackedNames {
  std::array<uint16_t, kSyscallCount + 1> starts{};
  std::array<char, total_name_length()> letters{};
};

constexpr PackedNames kNames = [] {
  PackedNames names;
  uint16_t end = 0;
  for (size_t id = 0; id < kSyscallCount; ++id) {
    for (const char letter : kSyscallTable[id].name) names.letters[end++] = letter;
    names.starts[id + 1] = end;
  }
  return names;
}();

using IdsByNumber = std::array<int16_t, kSyscallNumberLimit>;

constexpr IdsByNumber index_by(int16_t SyscallRow::*column) {
  IdsByNumber ids{};
  ids.fill(kAbsent);
  for (size_t id = 0; id < kSyscallCount; ++id) {
    const int16_t number = kSyscallTable[id].*column;
    if (number != kAbsent) ids[static_cast<size_t>(number)] = static_cast<int16_t>(id);
  }
  return ids;
}

constexpr IdsByNumber kX86Ids = index_by(&SyscallRow::x86_64);
constexpr IdsByNumber kArmIds = index_by(&SyscallRow::aarch64);

}  // namespace

std::string_view syscall_name(SyscallId id) {
  return {&kNames.letters[kNames.starts[id]], static_cast<size_t>(kNames.starts[id + 1U] - kNames.starts[id])};
}

std::optional<SyscallId> find_syscall(std::string_view name) {
  for (SyscallId id = 0; id < kSyscallCount; ++id) {
    if (syscall_name(id) == name) return id;
  }
  return std::nullopt;
}

std::optional<SyscallId> syscall_with_number(Arch arch, uint32_t number) {
  if (number >= kSyscallNumberLimit) return std::nullopt;
  const int16_t id = (arch == Arch::x86_64 ? kX86Ids : kArmIds)[number];
  if (id == kAbsent) return std::nullopt;
  return static_cast<SyscallId>(id);
}

}  // namespace sbx::kernel
