#include "policy/host_rule.hpp"

#include "base/text.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

// Resolvers and proxies read such a name as an address, as in 127.1 or 0x7f000001.
bool looks_numeric(std::string_view name) {
  const std::string_view last = name.substr(name.rfind('.') + 1);
  return last.starts_with("0x") || last.find_first_not_of("0123456789") == std::string_view::npos;
}

std::optional<HostRule> try_parse(std::string_view text) {
  using Kind = HostRule::Kind;
  auto parts = split_host_and_port(text);
  if (!parts) return std::nullopt;
  if (parts->host == "*") return HostRule{Kind::any, "*", parts->port};
  if (const auto address = IpAddress::parse(parts->host)) {
    return !address->is_unspecified() ? std::optional(HostRule{Kind::address, address->text(), parts->port})
                                      : std::nullopt;
  }
  const bool is_suffix = take_prefix(parts->host, "*.");
  const auto name = canonical_host_name(parts->host);
  if (!name || looks_numeric(*name)) return std::nullopt;
  if (is_suffix) return HostRule{Kind::suffix, '.' + *name, parts->port};
  return HostRule{name == "localhost" ? Kind::localhost : Kind::name, *name, parts->port};
}

}  // namespace

HostRule HostRule::parse(std::string_view text) {
  if (auto rule = try_parse(trim(text))) return std::move(*rule);
  fail(
      "{} is not a host entry; write example.org, *.example.org, *, 192.0.2.1, [2001:db8::1] or localhost, each with "
      "an "
      "optional :PORT from 1 to 65535, without a scheme or a path",
      in_quotes(text));
}

std::string HostRule::text() const {
  const std::string spelt = kind == Kind::suffix                  ? '*' + host
                            : host.find(':') != std::string::npos ? '[' + host + ']'
                                                                  : host;
  return port ? text_of("{}:{}", spelt, *port) : spelt;
}

bool HostRule::covers(const std::string& wanted, uint16_t wanted_port) const {
  return (port ? wanted_port == *port : wanted_port == 80 || wanted_port == 443) && has_host(wanted);
}

bool HostRule::has_host(const std::string& wanted) const {
  if (kind != Kind::localhost) return wanted == host || matches_name(wanted);
  const auto address = IpAddress::parse(wanted);
  return wanted == host || address == IpAddress::loopback_v4() || address == IpAddress::loopback_v6();
}

bool HostRule::is_on_loopback() const {
  const auto address = IpAddress::parse(host);
  return kind == Kind::localhost || (address && address->is_loopback());
}

}  // namespace sbx
