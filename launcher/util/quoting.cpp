#include "util/quoting.hpp"

#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

bool needs_no_quotes(std::string_view text) {
  return !text.empty() &&
         lower_case(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789/._-+=:,@") == std::string::npos;
}

std::string with_c_escapes(std::string_view text, const std::string& quote) {
  return printable(replace_all(replace_all(text, "\\", "\\\\"), quote, '\\' + quote));
}

}  // namespace

std::string shell_word(std::string_view text) {
  if (needs_no_quotes(text)) return std::string(text);
  if (printable(text) != text) return "$'" + with_c_escapes(text, "'") + "'";
  return "'" + replace_all(text, "'", "'\\''") + "'";
}

std::string systemd_word(std::string_view text) {
  if (needs_no_quotes(text)) return std::string(text);
  return '"' + replace_all(replace_all(with_c_escapes(text, "\""), "%", "%%"), "$", "$$") + '"';
}

std::string supervisord_word(std::string_view text) {
  const char quote = text.find('"') == std::string_view::npos ? '"' : '\'';
  if (text.find(quote) != std::string_view::npos || printable(text) != text) {
    fail("supervisord's configuration cannot hold {}", in_quotes(text));
  }
  return quote + replace_all(text, "%", "%%") + quote;
}

}  // namespace sbx
