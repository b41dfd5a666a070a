#include "policy/home_keys.hpp"

#include <algorithm>

#include "policy/key_kinds.hpp"
#include "policy/words.hpp"
#include "util/strings.hpp"

namespace sbx::home_keys {
namespace {

using namespace key_kinds;

enum class Shared : uint8_t { none, login, transcripts };

constexpr Choice<Followed, 4> kFollowed{"key", {"links", "variables", "caches", "git"}};
constexpr Choice<FileFormat, 4> kFileFormats{"format", {"ini", "json", "toml", "yaml"}};
constexpr Choice<Shared, 3> kShared{"way to share", {"none", "login", "transcripts"}};

// These keys speak of what a user may or may not have, so every path in them is optional.
std::optional<HideRule> read_pattern(Reader& reader, std::string_view text) {
  if (text.ends_with('?')) text.remove_suffix(1);
  auto [start, pattern] = split_pattern(text);
  const auto path = reader.expander().expand(start, true);
  if (!path) return std::nullopt;
  return HideRule{{{reader.expander().make_absolute(*path), true, reader.origin()}, std::move(pattern)},
                  false,
                  path->starts_with('/') ? "" : *path};
}

std::string text_of_pattern(const PathPattern& rule) { return with_mark(pattern_text(rule.path, rule.pattern), false); }

void add_stand_in(Reader& reader, std::string_view text, const StandIn& stand_in, Policy& policy) {
  auto rule = read_pattern(reader, text);
  if (!rule) return;
  const bool is_login = std::holds_alternative<Login>(stand_in);
  if (is_login && !rule->pattern.empty()) fail("{} has to name one file, not a pattern", in_quotes(text));
  if (const auto earlier = reader.expander().left_behind(split_pattern(text).first))
    policy.add_hide({{{*earlier, true, rule->origin}, rule->pattern}, false, {}, is_login ? Unshared() : stand_in});
  rule->stand_in = stand_in;
  if (is_login) rule->relative.clear();
  policy.add_hide(std::move(*rule));
  limit_rules(policy.hide.size());
}

std::vector<std::string> strings_at(Reader& reader, const Value& object, std::string_view key) {
  return object.find(key) != nullptr ? reader.strings(*object.find(key)) : std::vector<std::string>();
}

const Value& required(const Value& object, std::string_view key) {
  if (object.find(key) == nullptr) fail("{} needs {}", in_quotes(object.key), in_quotes(key));
  return *object.find(key);
}

// The built-in profiles' rules hide a file wherever they cannot stand in for it, which takes no more than `hide` does.
template <typename... Kinds>
bool has_users_rule(const Policy& policy) {
  return std::any_of(policy.hide.begin(), policy.hide.end(), [](const auto& entry) {
    return (std::holds_alternative<Kinds>(entry.second.stand_in) || ...) && !entry.second.origin.is_builtin();
  });
}

}  // namespace

Needs needs_of_hide(const Policy& policy) {
  const bool hides = std::any_of(policy.hide.begin(), policy.hide.end(), [](const auto& entry) {
    return std::holds_alternative<std::monostate>(entry.second.stand_in) || entry.second.origin.is_builtin();
  });
  return hides ? Need::mounts : Needs();
}

void read_follow(Reader& reader, const Value& value, Policy& policy) {
  if (value.type == Value::Type::boolean && !reader.boolean(value)) return policy.follow.clear();
  for (const Value& member : reader.members(value, kFollowed.names)) {
    const Followed kind = kFollowed.parse(member.key);
    for (const Value& item : Reader::items(member)) {
      const std::string& text = reader.string(item);
      if (kind == Followed::variables) {
        if (!is_plain_word(text)) fail("{} is not the name of a variable", in_quotes(text));
        policy.follow.push_back({{{text, true, reader.origin()}}, kind});
      } else if (auto rule = read_pattern(reader, text)) {
        if (kind != Followed::links && !rule->pattern.empty()) fail("only \"links\" takes patterns");
        policy.follow.push_back({std::move(*rule), kind});
      }
      limit_rules(policy.follow.size());
    }
  }
}

Value write_follow(const Policy& policy) {
  Value lists = Value::object();
  for (const std::string_view name : kFollowed.names) {
    Value list = Value::array();
    for (const FollowRule& rule : policy.follow) {
      if (kFollowed.name(rule.kind) == name) list.children.push_back(Value::string(text_of_pattern(rule)));
    }
    lists.add(name, unless_empty(std::move(list)));
  }
  return unless_empty(std::move(lists));
}

Needs needs_of_follow(const Policy& policy) {
  const bool applies = std::any_of(policy.follow.begin(), policy.follow.end(),
                                   [&](const FollowRule& rule) { return policy.follows(rule); });
  return applies ? Need::own_files : Needs();
}

void read_filter(Reader& reader, const Value& value, Policy& policy) {
  constexpr std::string_view kKeys[] = {"format", "drop", "projects"};
  for (const Value& member : reader.members(value)) {
    reader.members(member, kKeys);
    const Filter filter{kFileFormats.parse(reader.string(required(member, "format"))),
                        strings_at(reader, member, "drop"), strings_at(reader, member, "projects")};
    add_stand_in(reader, member.key, filter, policy);
  }
}

Value write_filter(const Policy& policy) {
  Value files = Value::object();
  for (const auto& [key, rule] : policy.hide) {
    const auto* const filter = std::get_if<Filter>(&rule.stand_in);
    if (filter == nullptr) continue;
    files.add(text_of_pattern(rule), Value::object()
                                         .add("format", Value::string(kFileFormats.name(filter->format)))
                                         .add("drop", unless_empty(Value::strings(filter->drop)))
                                         .add("projects", unless_empty(Value::strings(filter->projects))));
  }
  return unless_empty(std::move(files));
}

Needs needs_of_filter(const Policy& policy) {
  return has_users_rule<Filter>(policy) ? Needs{Need::mounts, Need::own_files} : Needs();
}

void read_share(Reader& reader, const Value& value, Policy& policy) {
  constexpr std::string_view kKeys[] = {"as", "account", "refuse"};
  for (const Value& member : reader.members(value)) {
    const bool has_details = member.type == Value::Type::object;
    if (has_details) reader.members(member, kKeys);
    const Shared how = kShared.parse(reader.string(has_details ? required(member, "as") : member));
    if (how == Shared::login) {
      add_stand_in(reader, member.key,
                   Login{strings_at(reader, member, "account"), strings_at(reader, member, "refuse")}, policy);
      continue;
    }
    if (has_details && member.find("account") != nullptr) fail("only a login has \"account\"");
    if (how == Shared::none && member.children.size() > 1) fail("what is not shared has no \"refuse\"");
    const bool may_be_transcripts = how == Shared::transcripts || !policy.transcripts.empty();
    const auto rule = may_be_transcripts ? read_pattern(reader, member.key) : std::nullopt;
    std::erase_if(policy.transcripts, [&](const PathPattern& earlier) {
      return rule && earlier.path == rule->path && earlier.pattern == rule->pattern;
    });
    if (how == Shared::none) add_stand_in(reader, member.key, Unshared(), policy);
    if (how == Shared::transcripts && rule) policy.transcripts.push_back({*rule, strings_at(reader, member, "refuse")});
    limit_rules(policy.transcripts.size());
  }
}

Value write_share(const Policy& policy) {
  std::map<std::string, Value> by_path;
  for (const auto& [key, rule] : policy.hide) {
    if (std::holds_alternative<Unshared>(rule.stand_in))
      by_path[text_of_pattern(rule)] = Value::string(kShared.name(Shared::none));
    if (const auto* const login = std::get_if<Login>(&rule.stand_in)) {
      by_path[text_of_pattern(rule)] = Value::object()
                                           .add("as", Value::string(kShared.name(Shared::login)))
                                           .add("account", unless_empty(Value::strings(login->account)))
                                           .add("refuse", unless_empty(Value::strings(login->refuse)));
    }
  }
  for (const TranscriptRule& rule : policy.transcripts) {
    by_path.try_emplace(text_of_pattern(rule), Value::object()
                                                   .add("as", Value::string(kShared.name(Shared::transcripts)))
                                                   .add("refuse", unless_empty(Value::strings(rule.refuse))));
  }
  Value files = Value::object();
  for (auto& [path, how] : by_path) files.add(path, std::move(how));
  return unless_empty(std::move(files));
}

Needs needs_of_share(const Policy& policy) {
  const bool has_transcripts = std::any_of(policy.transcripts.begin(), policy.transcripts.end(),
                                           [](const PathPattern& rule) { return !rule.origin.is_builtin(); });
  if (has_transcripts || has_users_rule<Login>(policy)) return {Need::mounts, Need::store, Need::supervisor};
  return has_users_rule<Unshared>(policy) ? Need::mounts : Needs();
}

}  // namespace sbx::home_keys
