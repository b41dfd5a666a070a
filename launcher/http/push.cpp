#include "http/push.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx::http {
namespace {

constexpr size_t kLengthDigits = 4;

bool is_object_id(std::string_view word) {
  return (word.size() == 40 || word.size() == 64) && word.find_first_not_of(kHexDigits) == std::string_view::npos;
}

std::string framed(std::string_view line) { return text_of("{:04x}{}", line.size() + kLengthDigits, line); }

void read_line(std::string_view line, Push& push) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  std::string_view update = take_field(line, kNul);
  for (const std::string_view word : split(line, " ")) push.capabilities.emplace_back(word);
  if (take_prefix(update, "shallow ") && is_object_id(update)) return;
  if (update == "push-cert") fail("a signed push cannot be judged; push with --no-signed");
  const std::string_view before = take_field(update, " ");
  const std::string_view after = take_field(update, " ");
  if (!is_object_id(before) || !is_object_id(after) || before.size() != after.size() || update.empty() ||
      std::ranges::any_of(update, [](unsigned char c) { return c <= ' '; }))
    fail("the push has a line that is no update of a ref");
  push.updates.push_back({std::string(update), after.find_first_not_of('0') == std::string_view::npos});
}

}  // namespace

bool Push::read_from(std::string_view body) {
  const bool is_too_long = body.size() > kLongestPushPreamble;
  body.remove_prefix(length_read);
  while (body.size() >= kLengthDigits) {
    size_t length = 0;
    const char* const end = body.data() + kLengthDigits;
    if (std::from_chars(body.data(), end, length, 16).ptr != end || (length > 0 && length <= kLengthDigits))
      fail("the push is not in git's protocol");
    if (length == 0) return true;
    if (length > body.size()) break;
    read_line(body.substr(kLengthDigits, length - kLengthDigits), *this);
    length_read += length;
    body.remove_prefix(length);
  }
  if (is_too_long) fail("the push names more refs than fit in {} bytes", kLongestPushPreamble);
  return false;
}

bool Push::asks_for(std::string_view capability) const { return std::ranges::count(capabilities, capability) != 0; }

// Git finds a capability after any white space, and before an equals sign.
bool Push::may_have_options() const {
  return std::ranges::any_of(capabilities,
                             [](const std::string& word) { return word.find("push-options") != std::string::npos; });
}

std::string Push::rejection(const std::vector<std::string>& reasons) const {
  constexpr size_t kLongestPiece = 990;
  std::string report = framed("unpack ok\n");
  for (size_t i = 0; i < updates.size(); ++i)
    report +=
        framed(text_of("ng {} {}\n", updates[i].ref.substr(0, kLongestPiece), reasons.at(i).substr(0, kLongestPiece)));
  report += "0000";
  if (!asks_for("side-band-64k") && !asks_for("side-band")) return report;
  std::string banded;
  for (size_t at = 0; at < report.size(); at += kLongestPiece)
    banded += framed('\1' + report.substr(at, kLongestPiece));
  return banded + "0000";
}

}  // namespace sbx::http
