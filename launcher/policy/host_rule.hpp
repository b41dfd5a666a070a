#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/ip_address.hpp"

namespace sbx {

// One entry of the allowlist.
struct HostRule {
  enum class Kind : uint8_t { name, suffix, address, localhost, any };

  Kind kind = Kind::name;
  std::string host;  // canonical; of a suffix, with its leading dot
  std::optional<uint16_t> port;

  static HostRule parse(std::string_view text);
  std::string text() const;

  std::vector<uint16_t> ports() const { return port ? std::vector{*port} : std::vector<uint16_t>{80, 443}; }
  bool matches_name(std::string_view canonical) const {
    if (kind == Kind::any) return canonical != "localhost" && !IpAddress::parse(canonical);
    return kind == Kind::name ? canonical == host : kind == Kind::suffix && canonical.ends_with(host);
  }
  // `host` is a canonical name or address.
  bool has_host(const std::string& host) const;
  bool covers(const std::string& host, uint16_t wanted_port) const;
  bool is_on_loopback() const;
  bool is_wildcard() const { return kind == Kind::suffix || kind == Kind::any; }

  friend auto operator<=>(const HostRule&, const HostRule&) = default;
};

}  // namespace sbx
