#include "control/journal.hpp"

namespace sbx::control {
namespace {

constexpr size_t kMostLines = 1000;
constexpr std::chrono::seconds kPauseBetweenRepeats{5};

}  // namespace

void Journal::record(std::string_view event, const std::string& key, const std::function<json::Value()>& fields) {
  if (log_ != nullptr) log_->record(event, key, fields);
  if (key.empty() || repeats_.size() == kMostLines) {
    // After a grant, what is denied again is news.
    write_out_repeats();
    repeats_.clear();
  }
  if (key.empty()) return add(event, fields());
  auto found = repeats_.find(key);
  if (found == repeats_.end()) found = repeats_.emplace(key, Repeats{event, fields()}).first;
  Repeats& repeats = found->second;
  ++repeats.unwritten;
  if (const auto now = std::chrono::steady_clock::now(); now >= repeats.due) {
    repeats.due = now + kPauseBetweenRepeats;
    add(event, repeats.fields, std::exchange(repeats.unwritten, 0));
  }
}

void Journal::lose(uint64_t events) {
  if (log_ != nullptr) log_->lose(events);
  lost_ += events;
}

void Journal::add(std::string_view event, const json::Value& fields, uint64_t count) {
  lines_.push_back({observe::event_line(getpid(), event, fields, count), std::exchange(lost_, 0)});
  if (lines_.size() > kMostLines) {
    lines_.pop_front();
    ++first_;
  }
  if (on_line_) on_line_();
}

std::string Journal::line(uint64_t number, uint64_t also_lost) const {
  const auto& [text, lost] = lines_.at(number - first_);
  return observe::with_lost(text, lost + also_lost);
}

void Journal::write_out_repeats() {
  for (auto& [key, repeats] : repeats_) {
    if (repeats.unwritten > 0) add(repeats.event, repeats.fields, std::exchange(repeats.unwritten, 0));
  }
}

}  // namespace sbx::control
