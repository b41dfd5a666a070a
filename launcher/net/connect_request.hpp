// HTTP's CONNECT, for an upstream proxy.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sbx::net {

inline constexpr size_t kLongestProxyReply = 16 << 10;

// The value of a header, for USER:PASSWORD.
std::string basic_credentials(std::string_view login);

std::string connect_request(std::string_view host, uint16_t port, const std::optional<std::string>& credentials);

struct ProxyReply {
  size_t length = 0;  // of its head; what follows is the server's
  int status = 0;     // 0 if it is not HTTP
};

// Nothing while the head is incomplete.
std::optional<ProxyReply> parse_proxy_reply(std::string_view received);

}  // namespace sbx::net
