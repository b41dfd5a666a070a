#include "util/ip_address.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

constexpr size_t kV4Offset = 12;

struct Range {
  const char* network;
  unsigned bits;
};

constexpr Range kNotPublic[] = {{"0.0.0.0", 8},      {"10.0.0.0", 8},    {"100.64.0.0", 10},  {"127.0.0.0", 8},
                                {"169.254.0.0", 16}, {"172.16.0.0", 12}, {"192.0.0.0", 24},   {"192.168.0.0", 16},
                                {"224.0.0.0", 3},    {"::", 96},         {"64:ff9b:1::", 48}, {"fc00::", 7},
                                {"fe80::", 9},       {"ff00::", 8}};

bool is_in(const IpAddress& address, const Range& range) {
  return address.is_within(*IpAddress::parse(range.network), range.bits);
}

IpAddress v4_at(const void* bytes) {
  uint32_t number = 0;
  std::memcpy(&number, bytes, sizeof number);
  return IpAddress::from_v4(ntohl(number));
}

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  const std::string terminated(text);
  IpAddress address;
  if (terminated.find('\0') != std::string::npos) return std::nullopt;
  if (inet_pton(AF_INET, terminated.c_str(), address.bytes.data()) == 1) return v4_at(address.bytes.data());
  return inet_pton(AF_INET6, terminated.c_str(), address.bytes.data()) == 1 ? std::optional(address) : std::nullopt;
}

IpAddress IpAddress::from_v4(uint32_t number) {
  IpAddress address{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}};
  const uint32_t ordered = htonl(number);
  std::memcpy(&address.bytes[kV4Offset], &ordered, sizeof ordered);
  return address;
}

bool IpAddress::is_v4() const { return std::equal(bytes.begin(), bytes.begin() + kV4Offset, from_v4(0).bytes.begin()); }

bool IpAddress::is_loopback() const { return *this == loopback_v6() || is_within(loopback_v4(), 8); }

bool IpAddress::is_public() const {
  if (is_in(*this, {"64:ff9b::", 96})) return v4_at(&bytes[kV4Offset]).is_public();  // NAT64
  if (is_in(*this, {"2002::", 16})) return v4_at(&bytes[2]).is_public();             // 6to4
  return std::none_of(std::begin(kNotPublic), std::end(kNotPublic),
                      [this](const Range& range) { return is_in(*this, range); });
}

bool IpAddress::is_within(const IpAddress& network, unsigned bits) const {
  const size_t end = std::min<size_t>(bits + (network.is_v4() ? 8 * kV4Offset : 0), 8 * bytes.size());
  for (size_t bit = 0; bit < end; ++bit) {
    if (((bytes[bit / 8] ^ network.bytes[bit / 8]) & 0x80 >> bit % 8) != 0) return false;
  }
  return true;
}

std::string IpAddress::text() const {
  char buffer[INET6_ADDRSTRLEN];
  return inet_ntop(family(), &bytes[is_v4() ? kV4Offset : 0], buffer, sizeof buffer);
}

std::optional<Endpoint> Endpoint::from_socket_address(std::string_view bytes) {
  sockaddr_in6 v6{};
  std::memcpy(&v6, bytes.data(), std::min(bytes.size(), sizeof v6));
  Endpoint endpoint{{}, ntohs(v6.sin6_port)};
  if (v6.sin6_family == AF_INET && bytes.size() >= sizeof(sockaddr_in)) {
    endpoint.address = v4_at(&bytes[offsetof(sockaddr_in, sin_addr)]);
  } else if (v6.sin6_family == AF_INET6 && bytes.size() >= offsetof(sockaddr_in6, sin6_scope_id)) {
    std::memcpy(endpoint.address.bytes.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
  } else {
    return std::nullopt;
  }
  return endpoint;
}

std::string Endpoint::socket_address() const {
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&v4.sin_addr, &address.bytes[kV4Offset], sizeof v4.sin_addr);
  std::memcpy(&v6.sin6_addr, address.bytes.data(), sizeof v6.sin6_addr);
  return address.is_v4() ? bytes_of(v4) : bytes_of(v6);
}

std::string Endpoint::text() const {
  return address.is_v4() ? text_of("{}:{}", address.text(), port) : text_of("[{}]:{}", address.text(), port);
}

std::optional<HostAndPort> split_host_and_port(std::string_view text) {
  std::string_view host = text;
  if (take_prefix(text, "[")) {
    if (text.find(']') == std::string_view::npos) return std::nullopt;
    host = take_field(text, "]");
    if (host.find(':') == std::string_view::npos || !IpAddress::parse(host)) return std::nullopt;
    if (text.empty()) return HostAndPort{host};
    if (!take_prefix(text, ":")) return std::nullopt;
  } else if (std::count(text.begin(), text.end(), ':') == 1) {
    host = take_field(text, ":");
  } else {
    return HostAndPort{host};
  }
  const uint64_t port = parse_number(text, UINT16_MAX).value_or(0);
  return port == 0 ? std::nullopt : std::optional(HostAndPort{host, static_cast<uint16_t>(port)});
}

std::optional<std::string> canonical_host_name(std::string_view name) {
  constexpr size_t kLongestName = 253;
  constexpr size_t kLongestLabel = 63;
  if (name.ends_with('.')) name.remove_suffix(1);
  std::string lower = lower_case(name);
  if (name.size() > kLongestName ||
      lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos)
    return std::nullopt;
  const auto labels = split(name, ".", true);
  const bool sound = std::all_of(labels.begin(), labels.end(), [](std::string_view label) {
    return !label.empty() && label.size() <= kLongestLabel;
  });
  return sound ? std::optional(std::move(lower)) : std::nullopt;
}

}  // namespace sbx
