#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "util/ip_address.hpp"

namespace sbx {

enum class NetworkMode : uint8_t { host, none, allow };

// One entry of the allowlist.
struct HostRule {
  enum class Kind : uint8_t { name, suffix, address, localhost };

  Kind kind = Kind::name;
  std::string host;  // canonical; of a suffix, with its leading dot
  std::optional<uint16_t> port;

  static HostRule parse(std::string_view text);
  std::string text() const;

  std::vector<uint16_t> ports() const { return port ? std::vector{*port} : std::vector<uint16_t>{80, 443}; }
  bool matches_name(std::string_view canonical) const {
    return kind == Kind::name ? canonical == host : kind == Kind::suffix && canonical.ends_with(host);
  }
  // `host` is a canonical name or address.
  bool covers(const std::string& host, uint16_t wanted_port) const;
  bool is_on_loopback() const;

  friend auto operator<=>(const HostRule&, const HostRule&) = default;
};

using Ports = std::set<uint16_t>;

// Naming a list, even an empty one, switches its rule on.
inline Ports& port_list(std::optional<Ports>& ports) { return ports ? *ports : ports.emplace(); }

// A port of the host's loopback, and the sandbox's that it leads to.
using PortMap = std::map<uint16_t, uint16_t>;
// PORT or HOST_PORT:PORT.
std::pair<uint16_t, uint16_t> parse_publication(std::string_view text);
std::string text_of_publication(const PortMap::value_type& ports);

struct NetworkRules {
  NetworkMode mode = NetworkMode::host;
  std::set<HostRule> allow;
  std::optional<Ports> connect_ports;  // absent: any
  std::optional<Ports> bind_ports;
  PortMap publish;

  void add_publication(std::string_view text) {
    const auto [outer, inner] = parse_publication(text);
    publish[outer] = inner;
  }

  std::vector<std::string> entries() const {
    std::vector<std::string> texts;
    for (const HostRule& rule : allow) texts.push_back(rule.text());
    return texts;
  }

  bool needs_relay() const { return mode == NetworkMode::allow || (mode == NetworkMode::none && !publish.empty()); }
};

// Only binding gives 0 a meaning: a port of the kernel's choice.
uint16_t parse_port(std::string_view digits, bool allow_zero = false);

}  // namespace sbx
