#include "api/mailbox.hpp"

#include "run/channel.hpp"

namespace sbx::api {
namespace {

// A warning ends with a NUL, and so cannot start with one. The outcome does.
constexpr char kMark = '\0';

}  // namespace

void Mailbox::post(int file, std::string_view warning) {
  // A program can give rise to any number.
  constexpr size_t kRoom = 1 << 20;
  if (spool_.size() >= kRoom || warning.empty() || warning[0] == kMark) return;
  std::string entry(warning.substr(0, warning.find(kMark)));
  if (spool_.size() + entry.size() + 1 >= kRoom) entry += "; there is no room for further warnings";
  spool_.append(file, entry + kMark);
}

void Mailbox::post(int file, const run::Outcome& outcome) {
  spool_.append(file, kMark + run::Message::of(outcome).payload);
}

std::vector<std::string> Mailbox::collect() {
  std::vector<std::string> warnings;
  const std::string_view all = spool_.content();
  while (collected_ < all.size()) {
    const std::string_view rest = all.substr(collected_);
    if (rest[0] == kMark) {
      outcome_ = run::Message{.payload = std::string(rest.substr(1, sizeof(run::Outcome)))}.as_outcome();
      collected_ += 1 + sizeof(run::Outcome);
    } else {
      collected_ += warnings.emplace_back(rest.substr(0, rest.find(kMark))).size() + 1;
    }
  }
  return warnings;
}

}  // namespace sbx::api
