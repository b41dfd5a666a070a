#include "net/connect_request.hpp"

#include "base/text.hpp"
#include "util/format.hpp"

namespace sbx::net {
namespace {

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    uint32_t group = 0;
    for (size_t i = 0; i < 3; ++i)
      group = group << 8 | (at + i < bytes.size() ? static_cast<uint8_t>(bytes[at + i]) : 0U);
    for (size_t i = 0; i < 4; ++i) text += at + i <= bytes.size() ? kDigits[group >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

}  // namespace

std::string basic_credentials(std::string_view login) { return "Basic " + base64(login); }

std::string connect_request(std::string_view host, uint16_t port, const std::optional<std::string>& credentials) {
  const std::string target =
      host.find(':') == std::string_view::npos ? text_of("{}:{}", host, port) : text_of("[{}]:{}", host, port);
  const std::string login = credentials ? text_of("Proxy-Authorization: {}\r\n", basic_credentials(*credentials)) : "";
  return text_of("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", target, login);
}

std::optional<ProxyReply> parse_proxy_reply(std::string_view received) {
  const size_t end = std::min(received.find("\n\r\n"), received.find("\n\n"));
  if (end == std::string_view::npos)
    return received.size() < kLongestProxyReply ? std::nullopt : std::optional(ProxyReply{});
  ProxyReply reply{received.find('\n', end + 1) + 1};
  std::string_view status_line = received.substr(0, received.find('\n'));
  if (take_field(status_line, " ").starts_with("HTTP/1.")) {
    reply.status = static_cast<int>(parse_number(take_field(status_line, " \r"), 999).value_or(0));
  }
  return reply;
}

}  // namespace sbx::net
