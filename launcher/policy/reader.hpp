// Typed access to the values of one policy document, which remembers where it is for the sake of errors.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "policy/json.hpp"
#include "policy/path_text.hpp"
#include "policy/policy.hpp"
#include "util/error.hpp"

namespace sbx {

class Reader {
 public:
  using Value = json::Value;

  Reader(std::string name, PathExpander expander, Origin::Source source = Origin::Source::document)
      : name_(std::move(name)), expander_(std::move(expander)), source_(source) {}

  // Runs `read` on a top-level member, and puts the file, line and key before any error.
  template <typename Read>
  void within(const Value& member, Read read) {
    line_ = member.line;
    try {
      read();
    } catch (const Error& error) {
      fail("{}: {}: {}", origin().label, member.key, error.what());
    }
  }

  bool boolean(const Value& value);
  const std::string& string(const Value& value);
  const std::string& number(const Value& value);  // as it was spelt
  const std::string& scalar(const Value& value);  // a string or a number
  std::vector<std::string> strings(const Value& list);
  std::span<const Value> members(const Value& object);
  std::span<const Value> members(const Value& object, std::span<const std::string_view> known_keys);

  // A lone value counts as a list of one.
  static std::span<const Value> items(const Value& value);

  // A path, with a final ? if it may be missing. There is no result if a variable in such a path is.
  std::optional<PathEntry> path_entry(const Value& value) { return path_entry(string(value)); }
  std::optional<PathEntry> path_entry(std::string_view text);

  void note_position(const Value& value) { line_ = value.line; }
  Origin origin() const { return {name_ + ':' + std::to_string(line_), source_}; }
  PathExpander& expander() { return expander_; }

 private:
  void expect(const Value& value, Value::Type type);

  std::string name_;
  PathExpander expander_;
  Origin::Source source_;
  uint32_t line_ = 1;
};

}  // namespace sbx
