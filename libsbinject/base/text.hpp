// Text handling without the heap. string_view::substr can throw, so it does not link in the injector.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace sbx {

inline constexpr std::string_view kHexDigits = "0123456789abcdef";

// Removes the text up to the first of `separators` from `rest`, with that separator, and returns it.
constexpr std::string_view take_field(std::string_view& rest, std::string_view separators) {
  size_t length = 0;
  if (separators.size() == 1) {
    while (length < rest.size() && rest[length] != separators[0]) ++length;
  } else {
    while (length < rest.size() && separators.find(rest[length]) == std::string_view::npos) ++length;
  }
  const std::string_view field(rest.data(), length);
  rest.remove_prefix(length < rest.size() ? length + 1 : length);
  return field;
}

constexpr bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (text.size() < prefix.size() || std::string_view(text.data(), prefix.size()) != prefix) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Decimal digits only: no sign, no spaces.
constexpr std::optional<uint64_t> parse_number(std::string_view digits, uint64_t max) {
  if (digits.empty()) return std::nullopt;
  uint64_t value = 0;
  for (const char c : digits) {
    const auto digit = static_cast<uint64_t>(c - '0');
    if (digit > 9 || digit > max || value > (max - digit) / 10) return std::nullopt;
    value = value * 10 + digit;
  }
  return value;
}

// Two digits, in lower case.
constexpr std::optional<unsigned char> take_hex_byte(std::string_view& text) {
  if (text.size() < 2) return std::nullopt;
  const size_t high = kHexDigits.find(text[0]);
  const size_t low = kHexDigits.find(text[1]);
  if (high == std::string_view::npos || low == std::string_view::npos) return std::nullopt;
  text.remove_prefix(2);
  return static_cast<unsigned char>(high << 4 | low);
}

// Appends to a caller's buffer, which always holds a terminated string. What does not fit is counted, not written.
class TextWriter {
 public:
  explicit TextWriter(std::span<char> buffer) : buffer_(buffer) { buffer_[0] = '\0'; }

  TextWriter& put(char c) {
    if (wanted_ + 1 < buffer_.size()) {
      buffer_[wanted_] = c;
      buffer_[wanted_ + 1] = '\0';
    }
    ++wanted_;
    return *this;
  }

  TextWriter& put(std::string_view text) {
    for (const char c : text) put(c);
    return *this;
  }

  TextWriter& put_number(uint64_t value) {
    if (value >= 10) put_number(value / 10);
    return put(static_cast<char>('0' + value % 10));
  }

  TextWriter& put_hex_byte(unsigned char byte) { return put(kHexDigits[byte >> 4]).put(kHexDigits[byte & 15]); }

  bool overflowed() const { return wanted_ >= buffer_.size(); }
  std::string_view text() const { return {buffer_.data(), overflowed() ? buffer_.size() - 1 : wanted_}; }

 private:
  std::span<char> buffer_;
  size_t wanted_ = 0;
};

}  // namespace sbx
