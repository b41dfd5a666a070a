// A library's caller cannot be the supervisor, and a fork of it would be slow, and unsafe among threads. So it starts
// the launcher under another name, which gets its order through a channel, and stands in for the program.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace sbx::api {

// Its first argument. The second is the channel's descriptor.
inline constexpr std::string_view kSupervisorName = "sbx-supervisor";

// The payload of the `start` message is this, and then the serialised order. The descriptors are the supervisor's.
struct Handover {
  int64_t mailbox = -1;
  int64_t spools[2] = {-1, -1};  // for standard output and error, if they are captured
  uint64_t is_captured = 0;
  uint64_t max_output = 0;
  int64_t caller = 0;  // its pid, as it knows it
};

// It answers `continued` at once. Then come warnings, and `started` with the init's pid, or `failed` or `error`. If
// there is nothing to supervise after all, it becomes the program, and the channel ends without a word.
[[noreturn]] void supervise_for_caller(std::string_view channel, std::span<char> title);

}  // namespace sbx::api
