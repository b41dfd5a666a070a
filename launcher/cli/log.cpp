#include "cli/output.hpp"
#include "cli/running.hpp"
#include "policy/json.hpp"
#include "util/error.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::cli {
namespace {

std::string local_time_of(const std::string& utc) {
  tm parts{};
  strptime(utc.c_str(), "%FT%T", &parts);
  const time_t time = timegm(&parts);
  char text[32];
  strftime(text, sizeof text, "%F %T", localtime_r(&time, &parts));
  return text;
}

std::string sentence_for(const json::Value& record) {
  const auto field = [&](std::string_view key) { return record.find(key) != nullptr ? record.find(key)->text : ""; };
  std::vector<std::string> words{local_time_of(field("time")), text_of("{:<9}", field("event"))};
  for (const char* key : {"flag", "method", "call", "target", "text", "end", "status", "signal"}) {
    if (!field(key).empty()) words.push_back(field(key));
  }
  if (const json::Value* const command = record.find("command")) {
    for (const json::Value& word : command->children) words.push_back(shell_word(word.text));
  }
  if (!field("count").empty()) words.push_back(text_of("({} times)", field("count")));
  if (!field("remedy").empty())
    words.back() += text_of("; {}{}", field("remedy").starts_with('-') ? "allow with " : "", field("remedy"));
  if (!field("warning").empty()) words.push_back(text_of("(warning: this {})", field("warning")));
  if (!field("lost").empty()) words.push_back(text_of("({} before this are missing)", field("lost")));
  return join(words, " ");
}

}  // namespace

int log_command(const Arguments& arguments) {
  if (!arguments.operands().empty()) fail("log takes the sandbox's name after -s");
  const auto show = [&](const Packet& packet) {
    if (packet.word(0) != control::reply::kData) return;
    const json::Value record = json::parse(packet.word(1), "the sandbox's log");
    arguments.has("--json") ? print_raw(json::write_line(record)) : print_line(sentence_for(record));
  };
  control::Client sandbox = chosen_sandbox(arguments);
  if (!sandbox.ask({.verb = control::Request::Verb::log, .is_marked = arguments.has("-f")}, show))
    print_warning("the sandbox has ended, and its last events are missing");
  return 0;
}

}  // namespace sbx::cli
