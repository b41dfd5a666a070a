#include "http/opening.hpp"

#include <algorithm>

#include "http/message.hpp"
#include "policy/traffic.hpp"

namespace sbx::http {

// It leans towards HTTP, as some servers take much for a request that the standard would not.
Opening opening_of(std::string_view bytes) {
  constexpr char kHandshakeRecord = 0x16;
  if (bytes.starts_with(kHandshakeRecord)) return Opening::tls;
  const bool is_full = bytes.size() >= kLongestHead;
  bytes.remove_prefix(std::min(bytes.find_first_not_of("\r\n \t"), bytes.size()));
  const std::string_view line = bytes.substr(0, bytes.find('\n'));
  if (line.find("HTTP/") != std::string_view::npos || (is_full && line == bytes)) return Opening::http;
  if (line != bytes) return line.starts_with("SSH-2.0-") ? Opening::ssh : Opening::other;
  const std::string_view method = line.substr(0, line.find_first_of(" \t\r"));
  return method.empty() || is_http_token(method) ? Opening::unknown_yet : Opening::other;
}

}  // namespace sbx::http
