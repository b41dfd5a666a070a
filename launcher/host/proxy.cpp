#include "host/proxy.hpp"

#include <algorithm>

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

std::optional<Proxy> proxy_at(std::string_view url) {
  constexpr uint16_t kUsualPort = 1080;
  Proxy proxy;
  if (lower_case(url).starts_with("http://")) url.remove_prefix(url.find('/') + 2);
  if (url.find("://") != std::string_view::npos) return std::nullopt;
  if (const size_t at = url.rfind('@'); at != std::string_view::npos) {
    proxy.credentials = percent_decoded(url.substr(0, at)) + (url.find(':') < at ? "" : ":");
    url.remove_prefix(at + 1);
  }
  const auto parts = split_host_and_port(take_field(url, "/"));
  if (!parts || !(IpAddress::parse(parts->host) || canonical_host_name(parts->host))) return std::nullopt;
  proxy.host = canonical_host_name(parts->host).value_or(std::string(parts->host));
  proxy.port = parts->port.value_or(kUsualPort);
  return proxy;
}

}  // namespace

const Proxy* Proxies::serving(std::string_view target, uint16_t port) const {
  const std::optional<Proxy>& proxy = port == 80 ? plain : others;
  const auto is_exception = [&](std::string_view entry) { return excepts(entry, target, port); };
  return proxy && std::ranges::none_of(split(exceptions, ", "), is_exception) ? &*proxy : nullptr;
}

Proxies proxies_in(const Environment& environment) {
  Proxies proxies{.exceptions = std::string(either_case(environment, "NO_PROXY"))};
  if (std::ranges::count(split(proxies.exceptions, ", "), "*") != 0) return proxies;
  const auto named_by = [&](std::string_view name) {
    const std::string_view url = either_case(environment, name);
    std::optional<Proxy> proxy = url.empty() ? std::nullopt : proxy_at(url);
    if (proxy || url.empty()) return proxy;
    // The value is left out of the message, as it may hold a password.
    const std::string problem =
        text_of("{} is not of the form http://[USER:PASSWORD@]HOST[:PORT], the only one that the relay can use", name);
    if (name == "HTTPS_PROXY") fail("{}", problem);
    proxies.warning = problem + ", so it is passed over";
    return proxy;
  };
  proxies.others = named_by("HTTPS_PROXY");
  if (!proxies.others) proxies.others = named_by("ALL_PROXY");
  proxies.plain = named_by("HTTP_PROXY");
  if (!proxies.plain) proxies.plain = proxies.others;
  return proxies;
}

bool is_proxy_variable(std::string_view name) {
  constexpr std::string_view kNames[] = {
      "https_proxy", "http_proxy", "all_proxy", "ftp_proxy", "no_proxy", "npm_config_proxy", "npm_config_https_proxy"};
  return std::find(std::begin(kNames), std::end(kNames), lower_case(name)) != std::end(kNames);
}

}  // namespace sbx
