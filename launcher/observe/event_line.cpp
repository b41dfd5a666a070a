#include "observe/event_line.hpp"

#include "util/format.hpp"

namespace sbx::observe {

using json::Value;

timespec time_now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return now;
}

std::string utc_text(const timespec& time) {
  tm parts{};
  char text[32];
  strftime(text, sizeof text, "%FT%T", gmtime_r(&time.tv_sec, &parts));
  return text_of("{}.{:03}Z", text, time.tv_nsec / 1'000'000);
}

std::string event_line(pid_t launcher, std::string_view event, const Value& fields, uint64_t count,
                       const timespec& time) {
  Value record = Value::object();
  record.add("time", Value::string(utc_text(time)))
      .add("event", Value::string(event))
      .add("launch", Value::number(static_cast<uint64_t>(launcher)));
  record.children.insert(record.children.end(), fields.children.begin(), fields.children.end());
  if (count > 1) record.add("count", Value::number(count));
  return json::write_line(record);
}

std::string with_lost(std::string line, uint64_t events) {
  if (events > 0) line.insert(line.rfind('}'), text_of(R"(, "lost": {})", events));
  return line;
}

Value start_of(const Target& target, const std::string& directory) {
  constexpr size_t kMostWords = 32;
  constexpr size_t kLongestWord = 256;
  Value command = Value::array();
  for (const std::string& word : std::span(target.command).first(std::min(target.command.size(), kMostWords)))
    command.children.push_back(Value::lossy_string(word.substr(0, kLongestWord)));
  return Value::object()
      .add("version", Value::number(kLogVersion))
      .add("command", std::move(command))
      .add("directory", Value::lossy_string(directory))
      .add("audit", Value::boolean(target.observation && target.observation->audits));
}

Value end_of(const run::Outcome& outcome) {
  Value fields = run::fields_of(outcome);
  std::erase_if(fields.children, [](const Value& field) { return field.type == Value::Type::null; });
  return fields;
}

}  // namespace sbx::observe
