#include "policy/limits.hpp"

#include "base/text.hpp"
#include "policy/words.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

constexpr uint64_t kLargest = INT64_MAX;

bool is_in_thousandths(Limit limit) {
  return limit == Limit::timeout || limit == Limit::kill_after || limit == Limit::cpu_seconds || limit == Limit::cpus;
}

std::optional<uint64_t> parse_thousandths(std::string_view text, uint64_t most) {
  std::string_view fraction = text;
  const std::string_view whole = take_field(fraction, ".");
  const auto units = parse_number(whole.empty() && !fraction.empty() ? "0" : whole, most);
  const auto thousandths = parse_number((std::string(fraction) + "000").substr(0, 3), 999);
  if (!units || !thousandths || fraction.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  return *units * 1000 + *thousandths;
}

uint64_t parse_time(Limit limit, std::string_view text) {
  constexpr uint64_t kLongestTimeout = 1'000'000'000;
  const uint64_t most = limit == Limit::cpu_seconds ? INT32_MAX : kLongestTimeout;
  const auto time = parse_thousandths(text, most);
  if (!time || (*time == 0 && limit != Limit::kill_after)) {
    fail("{} is not a {}; give seconds from {} to {}, as in 30 or 0.5", in_quotes(text),
         limit == Limit::timeout ? "timeout" : "time", limit == Limit::kill_after ? "0" : "0.001", most);
  }
  return *time;
}

uint64_t parse_cpus(std::string_view text) {
  constexpr uint64_t kLeast = 10;  // the kernel's
  const auto share = parse_thousandths(text, 100'000);
  if (!share || *share < kLeast)
    fail("{} is not a number of processors; give 0.01 or more, as in 2 or 0.5", in_quotes(text));
  return *share;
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
  fail("{} is not a size; give a whole number of bytes, K, M, G or T, as in 512M, that is below 8388608T",
       in_quotes(text));
}

uint64_t parse_count(std::string_view text) {
  const auto count = parse_number(text, INT32_MAX);
  if (!count || *count == 0) fail("{} is not a whole number above 0", in_quotes(text));
  return *count;
}

}  // namespace

void set_limit(Limits& limits, std::string_view name, std::string_view value) {
  const auto limit = static_cast<Limit>(index_of_word("limit", name, kLimitNames));
  const std::string_view text = trim(value);
  const uint64_t amount = limit == Limit::cpus                                      ? parse_cpus(text)
                          : is_in_thousandths(limit)                                ? parse_time(limit, text)
                          : limit == Limit::processes || limit == Limit::open_files ? parse_count(text)
                                                                                    : parse_size(text);
  // To tmpfs, 0 means no limit. And a few bytes of these are most likely a unit that was left out.
  constexpr uint64_t kLeastSize = 4 << 10;
  if ((limit == Limit::memory || limit == Limit::tmp_size || limit == Limit::stack) && amount < kLeastSize)
    fail("{} is too little for {}; give 4K or more, as in 512M", in_quotes(text), name);
  limits[limit] = amount;
}

std::string limit_text(Limit limit, uint64_t value) {
  if (!is_in_thousandths(limit)) return std::to_string(value);
  return value % 1000 == 0 ? std::to_string(value / 1000) : text_of("{}.{:03}", value / 1000, value % 1000);
}

}  // namespace sbx
