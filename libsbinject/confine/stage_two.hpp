// What the launcher leaves for the program's own process to do. It travels in SBX_POLICY, between two parts of one
// build, and is never stored. Only an upgrade in the midst of a launch could bring it to another build, so whoever
// changes its meaning changes its prefix or its size too.
#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "base/status.hpp"
#include "base/text.hpp"

namespace sbx::stage_two {

// As the operation of seccomp(), it tells the observer that stage 2 begins.
inline constexpr uint64_t kMark = 0x736278;

struct Handoff {
  int32_t ruleset_fd = -1;  // the Landlock layer, if there is one
  int32_t library_fd = -1;  // the injector's file, if the loader was given it as a descriptor
  uint32_t added_first_preload = 0;
  uint32_t observed = 0;  // an observer takes the calls away, when it sees the mark
};

// The filter judges only the few calls of the loader allowance.
inline constexpr size_t kLongestFilter = 256;
inline constexpr size_t kLongestText = 64 + 2 * (sizeof(Handoff) + kLongestFilter * sizeof(sock_filter));

void encode(const Handoff& handoff, std::span<const sock_filter> filter, TextWriter& out);

constexpr bool is_handoff(std::string_view text) { return take_prefix(text, "stage2:"); }

// Takes the loader allowance away, and the launcher's variables out of the environment.
Status apply(std::string_view text, char** environment);

}  // namespace sbx::stage_two
