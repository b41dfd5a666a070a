// The text of SBX_POLICY; docs/architecture.md defines it. Users store it, so version 1 must stay readable for good.
#pragma once

#include <climits>
#include <optional>
#include <span>
#include <string_view>

#include "base/status.hpp"
#include "base/text.hpp"
#include "confine/confinement.hpp"

namespace sbx::wire {

inline constexpr std::string_view kVariable = "SBX_POLICY";

// Room for any message that has no grants.
inline constexpr size_t kMaxLengthWithoutGrants = 8192;

// As the operation of seccomp(), it tells the observer that stage 2 begins.
inline constexpr uint64_t kStageTwoMark = 0x736278;

// Present when the launcher has applied stage 1.
struct Handoff {
  int ruleset_fd = -1;  // stage 2's Landlock layer, if it has one
  int library_fd = -1;  // the memory file that the injector was loaded from, if any
  bool filter = false;  // whether stage 2 has system calls to take away
  bool added_first_preload = false;
  bool observed = false;  // an observer takes the calls away instead, when it sees the mark

  friend constexpr bool operator==(const Handoff&, const Handoff&) = default;
};

struct Message {
  Confinement confinement;
  std::optional<Handoff> handoff;
  std::string_view ports;   // separated by commas, for parse_port_grant
  std::string_view grants;  // for GrantReader
};

void encode(const Confinement& confinement, const std::optional<Handoff>& handoff, std::span<const Grant> grants,
            TextWriter& out, std::span<const PortGrant> ports = {});

// Checks all of the text, the grants included.
Status decode(std::string_view text, Message& message);

std::optional<PortGrant> parse_port_grant(std::string_view text);

class GrantReader {
 public:
  explicit GrantReader(std::string_view grants) : rest_(grants) {}

  bool done() const { return rest_.empty(); }
  // The grant's path lasts until the next call.
  Status next(Grant& grant);

 private:
  std::string_view rest_;
  char path_[PATH_MAX];
};

}  // namespace sbx::wire
