#include "net/dns.hpp"

#include <algorithm>

namespace sbx::net {
namespace {

constexpr size_t kHeaderLength = 12;
constexpr size_t kFlagsAt = 2;
constexpr size_t kQuestionsAt = 4;
constexpr size_t kAnswersAt = 6;
constexpr unsigned kResponse = 0x8000;
constexpr unsigned kOpcode = 0x7800;
constexpr unsigned kRecursionDesired = 0x0100;
constexpr unsigned kAuthoritativeAndRecursive = 0x0480;
constexpr uint16_t kClassInternet = 1;
constexpr size_t kLongestLabel = 63;
constexpr size_t kLongestName = 255;

uint8_t byte_at(std::string_view packet, size_t at) {
  return at < packet.size() ? static_cast<uint8_t>(packet[at]) : 0;
}

uint16_t word_at(std::string_view packet, size_t at) {
  return static_cast<uint16_t>(byte_at(packet, at) << 8 | byte_at(packet, at + 1));
}

void put_words(std::string& packet, std::initializer_list<unsigned> words) {
  for (const unsigned word : words) packet.append({static_cast<char>(word >> 8), static_cast<char>(word)});
}

size_t skip_name(std::string_view packet, size_t at) {
  while (byte_at(packet, at) != 0 && byte_at(packet, at) <= kLongestLabel) at += byte_at(packet, at) + 1U;
  return at + (byte_at(packet, at) == 0 ? 1 : 2);  // a pointer ends a name too
}

}  // namespace

std::optional<DnsQuery> parse_query(std::string_view packet) {
  if (packet.size() < kHeaderLength || (word_at(packet, kFlagsAt) & kResponse) != 0) return std::nullopt;
  DnsQuery query{DnsCode::malformed, {}, 0, packet.substr(0, kHeaderLength)};
  if ((word_at(packet, kFlagsAt) & kOpcode) != 0) query.problem = DnsCode::not_implemented;
  if (query.problem != DnsCode::malformed || word_at(packet, kQuestionsAt) != 1) return query;

  std::string name;
  size_t at = kHeaderLength;
  for (size_t length = 0; (length = byte_at(packet, at++)) != 0; at += length) {
    if (length > kLongestLabel || at + length > packet.size() || name.size() + length > kLongestName) return query;
    const size_t start = name.size();
    name.append(packet.substr(at, length));
    std::replace(name.begin() + static_cast<std::ptrdiff_t>(start), name.end(), '.',
                 '?');  // it would pass for two labels
    name += '.';
  }
  if (at + 4 > packet.size()) return query;
  const bool internet = word_at(packet, at + 2) == kClassInternet;
  return DnsQuery{internet ? DnsCode::ok : DnsCode::not_implemented, canonical_host_name(name), word_at(packet, at),
                  packet.substr(0, at + 4)};
}

std::string reply_to(const DnsQuery& query, DnsCode code, const std::optional<IpAddress>& v4_answer) {
  constexpr unsigned kPointerToQuestion = 0xc000 | kHeaderLength;
  constexpr unsigned kSecondsToLive = 3600;
  const unsigned asked = word_at(query.echo, kFlagsAt) & (kOpcode | kRecursionDesired);
  std::string reply;
  put_words(reply,
            {word_at(query.echo, 0), kResponse | kAuthoritativeAndRecursive | asked | static_cast<unsigned>(code),
             query.echo.size() > kHeaderLength ? 1U : 0U, v4_answer ? 1U : 0U, 0, 0});
  reply.append(query.echo.substr(kHeaderLength));
  if (!v4_answer) return reply;
  put_words(reply, {kPointerToQuestion, kTypeA, kClassInternet, 0, kSecondsToLive, 4});
  return reply.append(v4_answer->bytes.end() - 4, v4_answer->bytes.end());
}

std::vector<IpAddress> addresses_in(std::string_view response) {
  std::vector<IpAddress> addresses;
  size_t at = kHeaderLength;
  for (unsigned left = word_at(response, kQuestionsAt); left > 0; --left) at = skip_name(response, at) + 4;
  for (unsigned left = word_at(response, kAnswersAt); left > 0; --left) {
    at = skip_name(response, at);
    const uint16_t type = word_at(response, at);
    const size_t length = word_at(response, at + 8);
    if ((at += 10 + length) > response.size()) break;
    if ((type != kTypeA || length != 4) && (type != kTypeAaaa || length != 16)) continue;
    IpAddress& address = addresses.emplace_back(IpAddress::from_v4(0));
    std::copy_n(&response[at - length], length, address.bytes.end() - length);
  }
  return addresses;
}

}  // namespace sbx::net
