#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace sbx {

enum class Limit : uint8_t {
  timeout,
  cpu_seconds,
  address_space,
  processes,
  open_files,
  file_size,
  memory,
  cpus,
  tmp_size,
  stack,
  kill_after,
};

inline constexpr std::string_view kLimitNames[] = {"timeout",    "cpu_seconds", "address_space", "processes",
                                                   "open_files", "file_size",   "memory",        "cpus",
                                                   "tmp_size",   "stack",       "kill_after"};

constexpr std::string_view name_of(Limit limit) { return kLimitNames[static_cast<size_t>(limit)]; }

// Times are in milliseconds, and cpus in thousandths.
using Limits = std::map<Limit, uint64_t>;

inline std::optional<uint64_t> amount_of(const Limits& limits, Limit limit) {
  const auto found = limits.find(limit);
  return found != limits.end() ? std::optional(found->second) : std::nullopt;
}

void set_limit(Limits& limits, std::string_view name, std::string_view value);

// As a JSON number.
std::string limit_text(Limit limit, uint64_t value);

}  // namespace sbx
