// As much of the DNS wire format as a stub and a client need. All input may be hostile.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/ip_address.hpp"

namespace sbx::net {

enum class DnsCode : uint8_t { ok = 0, malformed = 1, failure = 2, no_such_name = 3, not_implemented = 4 };

inline constexpr uint16_t kTypeA = 1;
inline constexpr uint16_t kTypeMx = 15;
inline constexpr uint16_t kTypeTxt = 16;
inline constexpr uint16_t kTypeSrv = 33;
inline constexpr uint16_t kTypeAaaa = 28;

struct DnsQuery {
  DnsCode problem = DnsCode::ok;
  std::optional<std::string> name;  // canonical; absent if no host can have it
  uint16_t type = 0;
  std::string_view echo;  // the header and the question, which the reply repeats
};

// Nothing if the packet deserves no reply.
std::optional<DnsQuery> parse_query(std::string_view packet);

std::string reply_to(const DnsQuery& query, DnsCode code, const std::optional<IpAddress>& v4_answer = std::nullopt);

// The A and AAAA records among a response's answers, up to the first that is damaged.
std::vector<IpAddress> addresses_in(std::string_view response);

}  // namespace sbx::net
