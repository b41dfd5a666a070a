// Keys that need no code of their own: one function makes the row for each kind of value.
#pragma once

#include "policy/keys.hpp"
#include "util/error.hpp"

namespace sbx::key_kinds {

using json::Value;

inline Value unless_empty(Value collection) { return collection.children.empty() ? Value() : std::move(collection); }

inline void limit_rules(size_t count) {
  if (count > kMaxRules) fail("more than the limit of {} rules", kMaxRules);
}

// A slash keeps a ? that is part of the name from being read as the mark.
inline std::string with_mark(const std::string& path, bool optional) {
  return path + (optional ? "?" : path.ends_with('?') ? "/" : "");
}

inline Value write_entry(const PathEntry& entry) {
  return Value::string(with_mark(escape_path(entry.path), entry.optional));
}

// For a member that asks for something as soon as it differs from the default.
template <auto kMember, Need... kNeeds>
Needs if_set(const Policy& policy) {
  const auto& value = policy.*kMember;
  bool is_set = false;
  if constexpr (requires { value.empty(); }) {
    is_set = !value.empty();
  } else {
    is_set = static_cast<bool>(value);
  }
  return is_set ? Needs{kNeeds...} : Needs();
}

inline Needs no_needs(const Policy& /*policy*/) { return {}; }

template <std::vector<PathEntry> Policy::*kMember, Need kNeed, Need... kMore>
constexpr Key path_list(std::string_view name) {
  return {name,
          [](Reader& reader, const Value& value, Policy& policy) {
            for (const Value& item : Reader::items(value)) {
              if (auto entry = reader.path_entry(item)) (policy.*kMember).push_back(std::move(*entry));
              limit_rules((policy.*kMember).size());
            }
          },
          [](const Policy& policy) {
            Value list = Value::array();
            for (const PathEntry& entry : policy.*kMember) list.children.push_back(write_entry(entry));
            return unless_empty(std::move(list));
          },
          if_set<kMember, kNeed, kMore...>};
}

template <std::optional<PathEntry> Policy::*kMember, Need kNeed>
constexpr Key single_path(std::string_view name) {
  return {name, [](Reader& reader, const Value& value, Policy& policy) { policy.*kMember = reader.path_entry(value); },
          [](const Policy& policy) { return policy.*kMember ? write_entry(*(policy.*kMember)) : Value(); },
          if_set<kMember, kNeed>};
}

template <bool Policy::*kMember, Need kNeed, Need... kMore>
constexpr Key on_off(std::string_view name) {
  return {name, [](Reader& reader, const Value& value, Policy& policy) { policy.*kMember = reader.boolean(value); },
          [](const Policy& policy) { return policy.*kMember ? Value::boolean(true) : Value(); },
          if_set<kMember, kNeed, kMore...>};
}

// The first of the choices is the default.
template <auto kMember, const auto& kChoice>
constexpr Key one_of(std::string_view name, Key::NeedsOf needs) {
  return {
      name,
      [](Reader& reader, const Value& value, Policy& policy) { policy.*kMember = kChoice.parse(reader.string(value)); },
      [](const Policy& policy) {
        const std::string_view word = kChoice.name(policy.*kMember);
        return word == kChoice.names[0] ? Value() : Value::string(word);
      },
      needs};
}

template <std::optional<std::string> Policy::*kMember, Need kNeed>
constexpr Key name_or_number(std::string_view name) {
  return {name, [](Reader& reader, const Value& value, Policy& policy) { policy.*kMember = reader.scalar(value); },
          [](const Policy& policy) { return policy.*kMember ? Value::string(*(policy.*kMember)) : Value(); },
          if_set<kMember, kNeed>};
}

}  // namespace sbx::key_kinds
