#include "http/opening.hpp"

#include <algorithm>

#include "http/message.hpp"

namespace sbx::http {

// It leans towards HTTP, as some servers take much for a request that the standard would not.
Opening opening_of(std::string_view bytes) {
  constexpr char kHandshakeRecord = 0x16;
  if (bytes.starts_with(kHandshakeRecord)) return Opening::tls;
  if (bytes.starts_with("SSH-2.0-")) return Opening::ssh;
  const bool is_full = bytes.size() >= kLongestHead;
  bytes.remove_prefix(std::min(bytes.find_first_not_of("\r\n \t"), bytes.size()));
  const std::string_view line = bytes.substr(0, bytes.find('\n'));
  if (line.find("HTTP/") != std::string_view::npos || (is_full && line == bytes)) return Opening::http;
  const bool is_text = std::ranges::none_of(line, [](unsigned char c) { return c < ' ' && c != '\r' && c != '\t'; });
  return is_text && line == bytes ? Opening::unknown_yet : Opening::other;
}

}  // namespace sbx::http
