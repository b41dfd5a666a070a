#include "changes/merge_settings.hpp"

#include <algorithm>
#include <map>

#include "plan/settings_files.hpp"
#include "policy/json.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx::changes {
namespace {

using Pieces = std::vector<SettingsPiece>;

bool is_same_value(const json::Value* one, const json::Value* other) {
  return one == nullptr || other == nullptr ? one == other : json::write_line(*one) == json::write_line(*other);
}

// Brings what the host has changed into `own`.
void merge_json(const json::Value& base, const json::Value& hosts, json::Value& own) {
  std::erase_if(own.children, [&](const json::Value& member) {
    return base.find(member.key) != nullptr && hosts.find(member.key) == nullptr;
  });
  for (const json::Value& member : hosts.children) {
    const json::Value* const before = base.find(member.key);
    if (is_same_value(before, &member)) continue;
    const auto found = std::ranges::find(own.children, member.key, &json::Value::key);
    if (found == own.children.end()) {
      own.children.push_back(member);
    } else if (member.type == json::Value::Type::object && found->type == member.type) {
      merge_json(before != nullptr ? *before : json::Value::object(), member, *found);
    } else {
      *found = member;
    }
  }
}

json::Value object_in(const std::string& text) {
  json::Value value = trim(text).empty() ? json::Value::object() : json::parse(text, "");
  if (value.type != json::Value::Type::object) fail("it is no object");
  return value;
}

// A list's items have the same keys, and count as one setting.
std::map<KeyPath, std::string> by_keys(const Pieces& pieces) {
  std::map<KeyPath, std::string> texts;
  for (const SettingsPiece& piece : pieces) texts[piece.keys] += trim(piece.text);
  return texts;
}

// After the last piece that shares the most keys with it. A setting outside all sections has to come before them.
Pieces::iterator place_for(const SettingsPiece& piece, FileFormat format, Pieces& pieces) {
  auto place = format != FileFormat::yaml && !piece.value.empty() ? pieces.begin() : pieces.end();
  std::ptrdiff_t most = 1;
  for (auto next = pieces.begin(); next != pieces.end(); ++next) {
    const auto shared = std::ranges::mismatch(piece.keys, next->keys).in1 - piece.keys.begin();
    if (shared < most) continue;
    most = shared;
    place = next + 1;
  }
  return place;
}

std::string merge_lines(FileFormat format, const Pieces& base, Pieces merged, const Pieces& own) {
  auto before = by_keys(base);
  auto hosts = by_keys(merged);
  auto sandboxs = by_keys(own);
  const auto is_sandboxs = [&](const SettingsPiece& piece) {
    return sandboxs[piece.keys] != before[piece.keys] && hosts[piece.keys] == before[piece.keys];
  };
  const auto is_header = [](const SettingsPiece& piece) { return piece.value.empty(); };
  const auto has_header = [&](const KeyPath& keys) {
    return std::ranges::any_of(merged, [&](const SettingsPiece& it) { return it.keys == keys && is_header(it); });
  };
  std::erase_if(merged, [&](const SettingsPiece& piece) { return is_sandboxs(piece) && !is_header(piece); });
  KeyPath header;
  for (const SettingsPiece& piece : own) {
    if (is_header(piece) && std::exchange(header, piece.keys) == piece.keys) fail("it has a list of tables");
    if (!is_sandboxs(piece) || (is_header(piece) && has_header(piece.keys))) continue;
    const bool is_member =
        piece.keys.size() >= header.size() && std::equal(header.begin(), header.end(), piece.keys.begin());
    if (!is_header(piece) && !header.empty() && is_member && !has_header(header)) fail("its section has gone");
    merged.insert(place_for(piece, format, merged), piece);
  }
  std::string text = join_settings(format, merged);
  // What reads back under other keys has landed in the wrong section.
  if (!std::ranges::equal(split_settings(format, text), merged, {}, &SettingsPiece::keys, &SettingsPiece::keys))
    fail("it cannot be matched up");
  return text;
}

}  // namespace

std::optional<std::string> merge_settings(FileFormat format, const std::string& base, const std::string& hosts,
                                          const std::string& sandboxs) {
  try {
    if (format != FileFormat::json)
      return merge_lines(format, split_settings(format, base), split_settings(format, hosts),
                         split_settings(format, sandboxs));
    json::Value own = object_in(sandboxs);
    merge_json(object_in(base), object_in(hosts), own);
    return json::write(own);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace sbx::changes
