#include "observe/log.hpp"

#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::observe {
namespace {

using json::Value;
using namespace std::chrono_literals;

constexpr size_t kMostEntries = 4096;
constexpr std::chrono::seconds kFirstPause = 5s;
constexpr std::chrono::seconds kLongestPause = 1h;
// A MiB an hour, of which one hour's may be spent at once.
constexpr std::chrono::nanoseconds kCredit = 1h;
constexpr std::chrono::nanoseconds kCostOfByte = kCredit / (1 << 20);

}  // namespace

Log::~Log() {
  try {
    close(Value::object().add("end", Value::string("refused")));
  } catch (const std::exception&) {  // the launch has an error of its own to report
  }
}

void Log::prepare(const Policy& /*policy*/, Target& target, const run::Warn& warn) {
  target.is_logged = true;
  target.log = writer_.path();
  target_ = &target;
  warn_ = warn;
  require(timer_.open());
}

bool Log::open(const Plan& plan) {
  is_hidden_ =
      std::ranges::any_of(plan.sandbox().hidden, [](const auto& hidden) { return hidden.origin.label == kLogFlag; });
  return true;
}

void Log::begin() {
  if (!std::exchange(is_open_, true))
    writer_.send(event_line(launcher_, "start", start_of(*target_, working_directory())), 1);
}

void Log::record(std::string_view event, const std::string& key, const std::function<Value()>& fields) {
  if (key.empty()) return writer_.send(event_line(launcher_, event, fields()), 1);
  auto found = entries_.find(key);
  if (found == entries_.end() && entries_.size() == kMostEntries) {
    lose(1);
    return set_timer(true);
  }
  if (found == entries_.end()) found = entries_.emplace(key, Entry{event, fields()}).first;
  ++found->second.unwritten;
  write_if_due(found->second, Clock::now());
  if (found->second.unwritten > 0) set_timer(true);
}

void Log::write_if_due(Entry& entry, Clock::time_point now) {
  if (entry.unwritten == 0 || now < entry.due || spent_until_ > now + kCredit) return;
  const std::string line = event_line(launcher_, entry.event, entry.fields, entry.unwritten);
  writer_.send(line, std::exchange(entry.unwritten, 0));
  spent_until_ = std::max(spent_until_, now) + kCostOfByte * static_cast<int64_t>(line.size());
  entry.pause = std::clamp(2 * entry.pause, kFirstPause, kLongestPause);
  entry.due = now + entry.pause;
}

void Log::set_timer(bool on) {
  if (std::exchange(is_timer_on_, on) != on)
    static_cast<void>(timer_.tick_every(on ? kFirstPause : kFirstPause.zero()));
}

void Log::serve() {
  if (!timer_.take_ticks()) return;
  // What the log does not have yet comes before repeats.
  for (const bool is_new : {true, false}) {
    for (auto& [key, entry] : entries_) {
      if (is_new == (entry.pause == 0s)) write_if_due(entry, Clock::now());
    }
  }
  if (entries_.size() > kMostEntries / 2)
    std::erase_if(entries_, [](const auto& item) { return item.second.unwritten == 0; });
  set_timer(std::ranges::any_of(entries_, [](const auto& item) { return item.second.unwritten > 0; }));
}

void Log::finish(run::Outcome& outcome) { close(end_of(outcome)); }

void Log::close(const Value& fields) {
  if (!std::exchange(is_open_, false)) return;
  for (auto& [key, entry] : entries_) {
    entry.due = {};
    write_if_due(entry, Clock::now());
    lose(entry.unwritten);
  }
  if (const uint64_t lost = writer_.close(event_line(launcher_, "end", fields)); lost > 0)
    warn_(text_of("the log lacks its last {}, which could not be written", counted(lost, "event")));
}

}  // namespace sbx::observe
