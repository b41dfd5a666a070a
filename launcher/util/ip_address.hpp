#pragma once

#include <netinet/in.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sbx {

// An IPv4 address is held in its IPv6-mapped form, so the two spellings are one value.
struct IpAddress {
  std::array<uint8_t, 16> bytes{};

  static std::optional<IpAddress> parse(std::string_view text);
  static IpAddress from_v4(uint32_t number);
  static IpAddress loopback_v4() { return from_v4(INADDR_LOOPBACK); }
  static IpAddress loopback_v6() { return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}}; }

  bool is_v4() const;
  int family() const { return is_v4() ? AF_INET : AF_INET6; }
  bool is_loopback() const;
  bool is_unspecified() const { return *this == IpAddress{} || *this == from_v4(0); }
  // Not loopback, private, link-local, multicast or reserved, also when wrapped in an IPv6 address.
  bool is_public() const;
  // `bits` counts in the network's own family.
  bool is_within(const IpAddress& network, unsigned bits) const;
  std::string text() const;

  friend auto operator<=>(const IpAddress&, const IpAddress&) = default;
};

struct Endpoint {
  IpAddress address;
  uint16_t port = 0;

  static std::optional<Endpoint> from_socket_address(std::string_view bytes);
  std::string socket_address() const;
  std::string text() const;

  friend auto operator<=>(const Endpoint&, const Endpoint&) = default;
};

// HOST, HOST:PORT, [IPV6]:PORT or a bare IPv6 address. Nothing if the port is not from 1 to 65535.
struct HostAndPort {
  std::string_view host;
  std::optional<uint16_t> port;
};
std::optional<HostAndPort> split_host_and_port(std::string_view text);

// In lower case and without a final dot, or nothing unless it is labels of letters, digits, - and _.
std::optional<std::string> canonical_host_name(std::string_view name);

}  // namespace sbx
