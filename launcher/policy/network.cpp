#include "policy/network.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx {

void NetworkRules::set_mode(NetworkMode wanted) {
  mode = wanted;
  allows_any_name = false;
  if (wanted == NetworkMode::host && !traffic.empty()) begin_judging(false);
}

void NetworkRules::begin_judging(bool allows_hosts) {
  if (mode == NetworkMode::host) allows_any_name = true;
  if (mode == NetworkMode::host || allows_hosts) mode = NetworkMode::allow;
}

std::vector<HostRule> NetworkRules::reachable() const {
  std::set<HostRule> all = traffic.hosts();
  if (allows_any_name) all.insert(HostRule::parse("*"));
  if (!allows_any_name) all.insert(allow.begin(), allow.end());
  return {all.begin(), all.end()};
}

std::pair<uint16_t, uint16_t> parse_publication(std::string_view text) {
  if (std::ranges::count(text, ':') > 1)
    fail("{} is neither PORT nor HOST_PORT:PORT; ports are published on the loopback only", in_quotes(text));
  const size_t colon = text.find(':');
  return {parse_port(text.substr(0, colon)), parse_port(text.substr(colon + 1))};
}

std::string text_of_publication(const PortMap::value_type& ports) {
  return ports.first == ports.second ? std::to_string(ports.first) : text_of("{}:{}", ports.first, ports.second);
}

uint16_t parse_port(std::string_view digits, bool allow_zero) {
  const auto port = parse_number(digits, UINT16_MAX);
  if (!port || (*port == 0 && !allow_zero))
    fail("{} is not a port from {} to 65535", in_quotes(digits), allow_zero ? 0 : 1);
  return static_cast<uint16_t>(*port);
}

}  // namespace sbx
