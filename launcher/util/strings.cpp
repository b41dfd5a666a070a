#include "util/strings.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "base/text.hpp"
#include "util/error.hpp"

namespace sbx {
namespace {

constexpr size_t kLongestQuote = 200;

bool disturbs_terminal(std::string_view character) {
  if (character.size() == 1) return character[0] < ' ' || character[0] == '\x7f';
  const auto within = [&](std::string_view low, std::string_view high) {
    return character >= low && character <= high;
  };
  // The C1 controls, then the line separators and direction overrides, then the direction isolates.
  return within("\xc2\x80", "\xc2\x9f") || within("\xe2\x80\xa8", "\xe2\x80\xae") ||  // NOLINT(misc-misleading-*)
         within("\xe2\x81\xa6", "\xe2\x81\xa9");                                      // NOLINT(misc-misleading-*)
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, std::string_view separators, bool keep_empty) {
  std::vector<std::string_view> fields;
  const bool ends_empty = text.empty() || separators.find(text.back()) != std::string_view::npos;
  while (!text.empty()) {
    const std::string_view field = take_field(text, separators);
    if (keep_empty || !field.empty()) fields.push_back(field);
  }
  if (keep_empty && ends_empty) fields.emplace_back();
  return fields;
}

std::string counted(size_t count, std::string_view noun) {
  return text_of("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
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

bool is_plain_word(std::string_view text) {
  return !text.empty() && text[0] != '.' && text[0] != '-' && std::all_of(text.begin(), text.end(), [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '_' ||
           c == '.';
  });
}

bool matches(std::string_view pattern, std::string_view text) {
  if (pattern.find('*') == std::string_view::npos) return pattern == text;
  if (!take_prefix(text, take_field(pattern, "*"))) return false;
  while (pattern.find('*') != std::string_view::npos) {
    const std::string_view part = take_field(pattern, "*");
    const size_t at = text.find(part);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + part.size());
  }
  return text.ends_with(pattern);
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

size_t utf8_length(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U; };
  const unsigned lead = byte(0);
  if (lead < 0x80) return text.empty() ? 0 : 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  const bool overlong = (lead == 0xe0 && byte(1) < 0xa0) || (lead == 0xf0 && byte(1) < 0x90);
  const bool outside_unicode = (lead == 0xed && byte(1) > 0x9f) || (lead == 0xf4 && byte(1) > 0x8f);
  return overlong || outside_unicode ? 0 : length;
}

bool is_utf8(std::string_view text) {
  for (size_t length = 0; (length = utf8_length(text)) != 0;) text.remove_prefix(length);
  return text.empty();
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t length = utf8_length(text);
    const std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    if (length == 0 || disturbs_terminal(character)) {
      for (const char c : character) safe += text_of("\\x{:02x}", static_cast<unsigned char>(c));
    } else {
      safe += character;
    }
    text.remove_prefix(character.size());
  }
  return safe;
}

std::string in_quotes(std::string_view text) {
  return text_of("\"{}{}\"", text.substr(0, kLongestQuote), text.size() > kLongestQuote ? "..." : "");
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row[b.size()];
}

void fail_unknown(std::string_view kind, std::string_view word, std::span<const std::string_view> known) {
  const std::string typed = lower_case(word.substr(0, kLongestQuote));
  const auto nearest = std::min_element(known.begin(), known.end(), [&](std::string_view a, std::string_view b) {
    return edit_distance(typed, a) < edit_distance(typed, b);
  });
  const bool close = edit_distance(typed, *nearest) <= (typed.size() + 1) / 2;
  if (!close && known.size() <= 8) fail("unknown {} {}; use one of: {}", kind, in_quotes(word), join(known, ", "));
  if (!close) fail("unknown {} {}; the nearest is {}", kind, in_quotes(word), in_quotes(*nearest));
  fail("unknown {} {}; did you mean {}?", kind, in_quotes(word), in_quotes(*nearest));
}

std::optional<uint64_t> labelled_number(std::string_view label, std::string_view text) {
  const size_t at = text.find('\n' + std::string(label) + ':');
  if (at == std::string_view::npos) return std::nullopt;
  text = trim(text.substr(at + label.size() + 2));
  return parse_number(take_field(text, " \n"), UINT64_MAX >> 10);
}

}  // namespace sbx
