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

struct Message {
  Confinement confinement;

  std::string_view ports;   // separated by commas, for parse_port_grant
  std::string_view grants;  // for GrantReader
};

void encode(const Confinement& confinement, std::span<const Grant> grants, TextWriter& out,
            std::span<const PortGrant> ports = {});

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
