#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sbx {

inline constexpr std::string_view kNul("\0", 1);

// Empty fields are kept only if `keep_empty`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators, bool keep_empty = false);

template <typename Range>
std::string join(const Range& words, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& word : words) {
    if (!first) text += separator;
    text += word;
    first = false;
  }
  return text;
}

// The first few, and how many more there are.
template <typename Range>
std::string some_of(const Range& names, size_t few = 5) {
  const size_t shown = names.size() <= few + 1 ? names.size() : few;
  const std::vector<std::string_view> first(names.begin(),
                                            std::next(names.begin(), static_cast<std::ptrdiff_t>(shown)));
  return join(first, ", ") + (shown < names.size() ? " and " + std::to_string(names.size() - shown) + " more" : "");
}

// "1 file", "2 files".
std::string counted(size_t count, std::string_view noun);

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// A % that encodes nothing stays.
std::string percent_decoded(std::string_view text);

// Letters, digits, '-', '_' and '.', not starting with '.' or '-': safe as a file name.
bool is_plain_word(std::string_view text);

// `*` stands for any text.
bool matches(std::string_view pattern, std::string_view text);

// For exec: pointers into the strings, and a null.
std::vector<char*> c_strings(const std::vector<std::string>& strings);

// The length of the valid UTF-8 sequence at the start of `text`, or 0.
size_t utf8_length(std::string_view text);

bool is_utf8(std::string_view text);

// Safe for a terminal: control characters, direction overrides and invalid UTF-8 become \xNN.
std::string printable(std::string_view text);

// In double quotes, and cut short if it would drown a message.
std::string in_quotes(std::string_view text);

// A swap of neighbours counts as one edit.
size_t edit_distance(std::string_view a, std::string_view b);

// Throws `unknown KIND "WORD"`, naming the nearest of `known`.
[[noreturn]] void fail_unknown(std::string_view kind, std::string_view word, std::span<const std::string_view> known);

// The number after "LABEL:" at the start of a line but the first, as in the files of /proc.
std::optional<uint64_t> labelled_number(std::string_view label, std::string_view text);

}  // namespace sbx
