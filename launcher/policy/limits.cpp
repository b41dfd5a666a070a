#include "policy/limits.hpp"

#include "base/text.hpp"
#include "policy/words.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

constexpr uint64_t kLargest = INT64_MAX;

uint64_t parse_milliseconds(std::string_view text) {
  constexpr uint64_t kLongestTimeout = 1'000'000'000;
  std::string_view fraction = text;
  const std::string_view whole = take_field(fraction, ".");
  const auto seconds = parse_number(whole.empty() && !fraction.empty() ? "0" : whole, kLongestTimeout);
  const auto thousandths = parse_number((std::string(fraction) + "000").substr(0, 3), 999);
  const bool valid = seconds && thousandths && fraction.find_first_not_of("0123456789") == std::string_view::npos;
  if (!valid || *seconds + *thousandths == 0)
    fail("{} is not a timeout; give seconds, as in 30 or 0.5", in_quotes(text));
  return *seconds * 1000 + *thousandths;
}

uint64_t parse_size(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string unit = lower_case(trim(text.substr(digits)));
  unsigned shift = 0;
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    const auto count = parse_number(text.substr(0, digits), kLargest >> shift);
    if (count && (unit == prefix || (shift != 0 && unit == prefix + "ib"))) return *count << shift;
    shift += 10;
  }
  fail("{} is not a size; give bytes, or add K, M, G or T, as in 512M", in_quotes(text));
}

uint64_t parse_count(std::string_view text) {
  const auto count = parse_number(text, INT32_MAX);
  if (!count || *count == 0) fail("{} is not a whole number above 0", in_quotes(text));
  return *count;
}

}  // namespace

void set_limit(Limits& limits, std::string_view name, std::string_view value) {
  const auto limit = static_cast<Limit>(index_of_word("limit", name, kLimitNames));
  const bool is_size = limit == Limit::address_space || limit == Limit::file_size;
  limits[limit] = (limit == Limit::timeout ? parse_milliseconds : is_size ? parse_size : parse_count)(trim(value));
}

std::string limit_text(Limit limit, uint64_t value) {
  if (limit != Limit::timeout) return std::to_string(value);
  return value % 1000 == 0 ? std::to_string(value / 1000) : text_of("{}.{:03}", value / 1000, value % 1000);
}

}  // namespace sbx
