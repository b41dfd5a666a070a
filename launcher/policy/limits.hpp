#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace sbx {

enum class Limit : uint8_t { timeout, cpu_seconds, address_space, processes, open_files, file_size };

inline constexpr std::string_view kLimitNames[] = {"timeout",   "cpu_seconds", "address_space",
                                                   "processes", "open_files",  "file_size"};

// The timeout is in milliseconds.
using Limits = std::map<Limit, uint64_t>;

void set_limit(Limits& limits, std::string_view name, std::string_view value);

// As a JSON number.
std::string limit_text(Limit limit, uint64_t value);

}  // namespace sbx
