#include "observe/log_events.hpp"

#include "policy/key_kinds.hpp"
#include "policy/words.hpp"
#include "util/files.hpp"
#include "util/strings.hpp"

namespace sbx::observe {
namespace {

using json::Value;
using key_kinds::unless_empty;

// The cure once more, so that nobody has to parse flags. Nothing if JSON cannot hold it.
Value needs_in(const query::Remedy& remedy) {
  Value paths = Value::object();
  for (const auto& [path, permissions] : remedy.paths) paths.add(path, Value::string(permission_letters(permissions)));
  if (!std::ranges::all_of(remedy.writable, is_utf8) || !std::ranges::all_of(paths.children, is_utf8, &Value::key))
    return {};
  const query::ServingAdditions& later = remedy.serving;
  const bool has_later = !later.as_keys().empty();
  return unless_empty(
      Value::object()
          .add("promises", unless_empty(Value::strings(promise_names(remedy.promises))))
          .add("syscalls", unless_empty(Value::strings(syscall_names(remedy.calls))))
          .add("system", remedy.system ? Value::boolean(true) : Value())
          .add("paths", unless_empty(std::move(paths)))
          .add("writable", unless_empty(Value::strings(remedy.writable)))
          .add("hosts", unless_empty(Value::strings(remedy.hosts)))
          .add("connect_ports", unless_empty(Value::numbers(remedy.connect_ports)))
          .add("bind_ports", unless_empty(Value::numbers(remedy.bind_ports)))
          .add("serving", has_later ? needs_in({later.promises, later.calls, later.system, later.paths}) : Value()));
}

std::string text_at(const Value& record, std::string_view key) {
  const Value* const found = record.find(key);
  return found != nullptr ? found->text : "";
}

const std::string& plain_path(const std::string& path) {
  if (!path.starts_with('/') || join_path("/", path) != path || (path + '/').find("/../") != std::string::npos)
    fail("not a path");
  return path;
}

void add_needs(const Value& needs, Usage& usage) {
  const auto items = [&](std::string_view key) {
    return needs.find(key) != nullptr ? std::span(needs.find(key)->children) : std::span<const Value>();
  };
  for (const Value& name : items("promises")) usage.promises |= parse_promises(name.text);
  for (const Value& name : items("syscalls")) usage.calls.add(parse_syscall(name.text));
  usage.system = usage.system || text_at(needs, "system") == "true";
  for (const Value& rule : items("paths")) {
    const Permissions letters = parse_permissions(rule.text).permissions;
    // As in a run that is learnt: what a program makes, it reads after a restart.
    usage.paths[plain_path(rule.key)] |= letters.has(Permission::create) ? letters | kReadWriteCreate : letters;
  }
  for (const Value& path : items("writable")) usage.writable.insert(plain_path(path.text));
  for (const Value& host : items("hosts")) usage.hosts.insert(HostRule::parse(host.text).text());
  for (const Value& port : items("connect_ports")) usage.connected.insert(parse_port(port.text));
  for (const Value& port : items("bind_ports")) usage.bound.insert(parse_port(port.text, true));
  if (const Value* const later = needs.find("serving")) {
    if (!usage.serving) usage.serving = std::make_shared<Usage>(Usage{.is_whole = false});
    add_needs(*later, *usage.serving);
  }
}

void add_record(const Value& record, LoggedUsage& found) {
  const std::string event = text_at(record, "event");
  if (event.empty()) fail("not an event");
  if (event == "start") found.directories.insert(text_at(record, "directory"));
  if (event != "denied" || text_at(record, "probe") == "true") return;
  const std::string what = text_of("{} {}", text_at(record, "call"), text_at(record, "target"));
  if (const std::string warning = text_at(record, "warning"); !warning.empty()) {
    found.warnings.insert(text_of("left out {}, as that {}", text_at(record, "remedy"), warning));
    if (const std::string path = text_at(record, "target"); path.starts_with('/')) found.usage.withheld.insert(path);
  } else if (const Value* const needs = record.find("needs")) {
    add_needs(*needs, found.usage);
  } else {
    found.warnings.insert(text_of("no rule can be written for {}: {}", what, text_at(record, "remedy")));
  }
}

template <typename Visit>
void for_each_line(const std::string& file, Visit visit) {
  constexpr size_t kLongestLine = 1 << 20;
  const Fd fd = open_path(file.c_str(), O_RDONLY | O_NOCTTY);
  require(check(fd.get(), "read the log", file.c_str()));
  std::string line;
  char buffer[1 << 16];
  while (const ssize_t length = require(read(fd.get(), buffer, sizeof buffer), "read the log", file.c_str())) {
    for (const char c : std::string_view(buffer, static_cast<size_t>(length))) {
      if (c == '\n') visit(std::exchange(line, {}));
      if (c != '\n' && line.size() < kLongestLine) line += c;
    }
  }
  visit(line);
}

}  // namespace

void LoggedEvents::tell(const Denial& denial, const std::function<Actor()>& actor) {
  // Further files with the same cure tell nothing new, and must not crowd out what does.
  constexpr size_t kMostTargets = 16;
  constexpr size_t kMostCures = 4096;
  if (targets_.size() > kMostCures) targets_.clear();
  const bool is_probe = denial.weight == Denial::Weight::probe;
  const std::string kind =
      text_of("denied {} {} {} {} {}", is_probe, denial.is_serving, denial.verb, denial.cure, denial.remedy.warning);
  std::set<std::string>& targets = targets_[kind];
  if (targets.size() < kMostTargets) targets.insert(denial.target);
  log_.record("denied", targets.contains(denial.target) ? kind + ' ' + denial.target : kind, [&] {
    const auto text = Value::lossy_string;
    Value fields = Value::object();
    if (const Actor who = actor(); who.pid != 0)
      fields.add("pid", Value::number(static_cast<uint64_t>(who.pid))).add("program", text(who.program));
    return fields.add("call", text(denial.call))
        .add("target", text(denial.target))
        .add("remedy", text(denial.cure))
        .add("warning", denial.remedy.warning.empty() ? Value() : text(denial.remedy.warning))
        .add("enforced", Value::boolean(denial.is_enforced))
        .add("phase", denial.is_serving ? Value::string("serving") : Value())
        .add("probe", is_probe ? Value::boolean(true) : Value())
        .add("needs", needs_in(denial.remedy));
  });
}

void LoggedEvents::see_relay_event(const net::Event& event) {
  log_.lose(event.lost);
  if (event.kind == net::Event::Kind::request) {
    return log_.record("request", text_of("request {} {}", event.text, event.endpoint.port), [&] {
      std::string_view rest = event.text;
      const std::string_view method = take_field(rest, " ");
      return Value::object()
          .add("method", Value::lossy_string(method))
          .add("target", Value::lossy_string(rest))
          .add("status", Value::number(event.endpoint.port));
    });
  }
  const bool is_question = event.kind == net::Event::Kind::asking;
  if (!is_question && event.kind != net::Event::Kind::connected) return;
  const std::string target = is_question ? event.text : HostRule{{}, event.text, event.endpoint.port}.text();
  const char* const name = is_question ? "asked" : "connected";
  log_.record(name, text_of("{} {}", name, target),
              [&] { return Value::object().add("target", Value::lossy_string(target)); });
}

void read_log(const std::string& file, LoggedUsage& found) {
  size_t events = 0;
  size_t damaged = 0;
  uint64_t lost = 0;
  std::string newer;
  for_each_line(file, [&](const std::string& line) {
    if (trim(line).empty()) return;
    try {
      const Value record = json::parse(line, file);
      if (text_at(record, "event") == "start" && parse_number(text_at(record, "version"), UINT64_MAX) > kLogVersion)
        newer = text_at(record, "version");
      lost += parse_number(text_at(record, "lost"), UINT32_MAX).value_or(0);
      add_record(record, found);
      ++events;
    } catch (const Error&) {
      ++damaged;
    }
  });
  if (!newer.empty()) fail("{}: version {} is newer than this sbx, which reads version {}", file, newer, kLogVersion);
  if (events == 0 && damaged > 0) fail("{} is not a log that --log has written; unpack it if it is compressed", file);
  if (damaged > 0) found.warnings.insert(text_of("{}: skipped {}", file, counted(damaged, "damaged line")));
  if (lost > 0) found.warnings.insert(text_of("{}: the log has lost {}, so audit again", file, counted(lost, "event")));
}

}  // namespace sbx::observe
