// The text of SBX_POLICY; docs/architecture.md defines it. Users store it, so every version must stay readable for
// good.
#pragma once

#include <climits>
#include <optional>
#include <span>
#include <string_view>

#include "base/status.hpp"
#include "base/text.hpp"
#include "confine/confinement.hpp"
#include "confine/serving.hpp"

namespace sbx::wire {

inline constexpr std::string_view kVariable = "SBX_POLICY";
inline constexpr size_t kLongestVariable = 128 << 10;  // the kernel's limit, with the name and the final NUL

struct Message {
  Confinement confinement;

  std::string_view ports;   // separated by commas, for parse_port_grant
  std::string_view grants;  // for GrantReader

  std::string_view serving;  // of version 2, for decode_serving
  serving::Manner manner;    // of a serving part
};

// It is version 1, unless it gets a serving part.
void encode(const Confinement& confinement, std::span<const Grant> grants, TextWriter& out,
            std::span<const PortGrant> ports = {}, std::string_view serving = {});
void encode_serving(const Confinement& confinement, serving::Manner manner, std::span<const Grant> grants,
                    TextWriter& out);

// Checks all of the text, the grants and the serving part included.
Status decode(std::string_view text, Message& message);
// Leaves the grants to be checked as they are read.
Status decode_serving(std::string_view text, Message& message);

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
