#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/enum_set.hpp"

namespace sbx {

// clang-format off
enum class Promise : uint8_t {
  stdio, rpath, wpath, cpath, dpath, chown, fattr, flock, tmppath, tty, inet, unix_sockets, dns, sendfd, recvfd,
  proc, thread, exec, prot_exec, id, vminfo, ipc, debug, route,
};
// clang-format on

using Promises = EnumSet<Promise>;

inline constexpr size_t kPromiseCount = static_cast<size_t>(Promise::route) + 1;
inline constexpr Promises kAllPromises = Promises::from_bits((uint64_t{1} << kPromiseCount) - 1);

std::string_view promise_name(Promise promise);
std::string_view promise_summary(Promise promise);
std::optional<Promise> find_promise(std::string_view name);

template <typename Visit>
constexpr void for_each_promise(Promises promises, Visit visit) {
  for (size_t i = 0; i < kPromiseCount; ++i) {
    if (promises.has(static_cast<Promise>(i))) visit(static_cast<Promise>(i));
  }
}

}  // namespace sbx
