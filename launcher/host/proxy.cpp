#include "host/proxy.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "util/error.hpp"
#include "util/ip_address.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

std::string_view either_case(const Environment& environment, std::string_view name) {
  const std::string_view value = trim(environment.get(lower_case(name)).value_or(""));
  return value.empty() ? trim(environment.get(name).value_or("")) : value;
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = 0;
    const char* const digits = text.data() + i + 1;
    const bool escaped =
        text[i] == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += escaped ? static_cast<char>(byte) : text[i];
    i += escaped ? 2 : 0;
  }
  return plain;
}

bool excepts(std::string_view entry, std::string_view target, uint16_t port) {
  if (entry == "*") return true;
  const auto parts = split_host_and_port(take_field(entry, "/"));
  if (!parts || parts->port.value_or(port) != port) return false;
  if (const auto network = IpAddress::parse(parts->host)) {
    const auto address = IpAddress::parse(target);
    return address && address->is_within(*network, static_cast<unsigned>(parse_number(entry, 128).value_or(128)));
  }
  const auto name =
      canonical_host_name(parts->host.substr(std::min(parts->host.find_first_not_of("*."), parts->host.size())));
  return name && (target == *name || target.ends_with('.' + *name));
}

}  // namespace

bool Proxy::serves(std::string_view target, uint16_t target_port) const {
  const auto entries = split(exceptions, ", ");
  return std::none_of(entries.begin(), entries.end(),
                      [&](std::string_view entry) { return excepts(entry, target, target_port); });
}

std::optional<Proxy> proxy_in(const Environment& environment) {
  std::string_view url = either_case(environment, "HTTPS_PROXY");
  if (url.empty()) return std::nullopt;
  Proxy proxy{.exceptions = std::string(either_case(environment, "NO_PROXY"))};
  if (lower_case(url).starts_with("http://")) url.remove_prefix(url.find('/') + 2);
  const bool other_scheme = url.find("://") != std::string_view::npos;
  if (const size_t at = url.rfind('@'); at != std::string_view::npos) {
    proxy.credentials = percent_decoded(url.substr(0, at)) + (url.find(':') < at ? "" : ":");
    url.remove_prefix(at + 1);
  }
  const auto parts = split_host_and_port(take_field(url, "/"));
  // The value is left out of the message, as it may hold a password.
  if (other_scheme || !parts || !(IpAddress::parse(parts->host) || canonical_host_name(parts->host))) {
    fail("HTTPS_PROXY is not of the form http://[USER:PASSWORD@]HOST[:PORT], the only one that the relay can use");
  }
  proxy.host = canonical_host_name(parts->host).value_or(std::string(parts->host));
  proxy.port = parts->port.value_or(80);
  return proxy;
}

bool is_proxy_variable(std::string_view name) {
  constexpr std::string_view kNames[] = {
      "https_proxy", "http_proxy", "all_proxy", "ftp_proxy", "no_proxy", "npm_config_proxy", "npm_config_https_proxy"};
  return std::find(std::begin(kNames), std::end(kNames), lower_case(name)) != std::end(kNames);
}

}  // namespace sbx
