// JSON values that remember their line and the order of their keys. Only json.cpp sees the JSON library.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sbx::json {

inline constexpr size_t kMaxBytes = size_t{16} << 20;
inline constexpr size_t kMaxDepth = 32;
inline constexpr size_t kMaxValues = 500'000;

struct Value {
  enum class Type : uint8_t { null, boolean, number, string, array, object };

  Type type = Type::null;
  uint32_t line = 0;
  std::string key;   // of an object's member
  std::string text;  // a string's content, or the spelling of a number or a boolean
  std::vector<Value> children;

  static Value boolean(bool value) { return {Type::boolean, 0, {}, value ? "true" : "false", {}}; }
  static Value number(uint64_t value) { return {Type::number, 0, {}, std::to_string(value), {}}; }
  static Value string(std::string_view value) { return {Type::string, 0, {}, std::string(value), {}}; }
  static Value array() { return {Type::array, 0, {}, {}, {}}; }
  static Value object() { return {Type::object, 0, {}, {}, {}}; }
  // For a report, where a name that is not UTF-8 must not be an error.
  static Value lossy_string(std::string_view value);

  template <typename Range>
  static Value strings(const Range& items) {
    Value list = array();
    for (const auto& item : items) list.children.push_back(string(item));
    return list;
  }

  template <typename Range>
  static Value numbers(const Range& items) {
    Value list = array();
    for (const auto item : items) list.children.push_back(number(static_cast<uint64_t>(item)));
    return list;
  }

  // Adds a member to an object, unless the value is null.
  Value& add(std::string_view name, Value member);
  const Value* find(std::string_view name) const;
};

// Accepts comments, a BOM and CRLF. Errors start with "NAME:LINE:".
Value parse(std::string_view text, const std::string& name);

// Of text that parse() accepts.
bool has_comments(std::string_view text);

// Both end with a newline.
std::string write(const Value& value);
std::string write_line(const Value& value);

}  // namespace sbx::json
