#include "policy/reader.hpp"

#include <algorithm>

#include "util/strings.hpp"

namespace sbx {

using Type = json::Value::Type;

void Reader::expect(const Value& value, Type type) {
  constexpr std::string_view kNames[] = {"null", "true or false", "a number", "a string", "a list", "an object"};
  note_position(value);
  if (value.type == type) return;
  std::string found = value.text;
  if (value.type == Type::string) found = "the string " + in_quotes(value.text);
  if (value.type == Type::array || value.type == Type::object) found = kNames[static_cast<size_t>(value.type)];
  fail("expected {}, not {}", kNames[static_cast<size_t>(type)], found);
}

bool Reader::boolean(const Value& value) {
  expect(value, Type::boolean);
  return value.text == "true";
}

const std::string& Reader::string(const Value& value) {
  expect(value, Type::string);
  return value.text;
}

const std::string& Reader::number(const Value& value) {
  expect(value, Type::number);
  return value.text;
}

const std::string& Reader::scalar(const Value& value) {
  return value.type == Type::string ? string(value) : number(value);
}

std::vector<std::string> Reader::strings(const Value& list) {
  std::vector<std::string> texts;
  for (const Value& item : items(list)) texts.push_back(string(item));
  return texts;
}

std::span<const json::Value> Reader::members(const Value& object) {
  expect(object, Type::object);
  return object.children;
}

std::span<const json::Value> Reader::members(const Value& object, std::span<const std::string_view> known_keys) {
  for (const Value& member : members(object)) {
    note_position(member);
    if (std::find(known_keys.begin(), known_keys.end(), member.key) == known_keys.end()) {
      fail_unknown("key", member.key, known_keys);
    }
  }
  return object.children;
}

std::span<const json::Value> Reader::items(const Value& value) {
  return value.type == Type::array ? std::span(value.children) : std::span(&value, 1);
}

std::optional<PathEntry> Reader::path_entry(std::string_view text) {
  const bool optional = text.ends_with('?');
  if (optional) text.remove_suffix(1);
  auto path = expander_.from_file(text, optional);
  if (!path) return std::nullopt;
  return PathEntry{std::move(*path), optional, origin()};
}

}  // namespace sbx
