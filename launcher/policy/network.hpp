#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "policy/traffic.hpp"

namespace sbx {

enum class NetworkMode : uint8_t { host, none, allow };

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
  TrafficRules traffic;
  bool allows_any_name = false;  // in place of `allow`: only `traffic` keeps it from having the host's network

  void set_mode(NetworkMode wanted);
  void allow_host(HostRule rule) {
    set_mode(NetworkMode::allow);
    allow.insert(std::move(rule));
  }
  // For each rule that is added to `traffic`.
  void begin_judging(bool allows_hosts);
  // The whole allowlist, with what is implied.
  std::vector<HostRule> reachable() const;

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
