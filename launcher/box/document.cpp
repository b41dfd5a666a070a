#include "box/document.hpp"

#include "host/local.hpp"
#include "policy/keys.hpp"
#include "policy/loader.hpp"
#include "policy/path_text.hpp"
#include "policy/words.hpp"
#include "util/files.hpp"
#include "util/modes.hpp"
#include "util/strings.hpp"

namespace sbx::box {
namespace {

using json::Value;

Value& member_of(Value& object, std::string_view key, Value if_missing) {
  if (object.find(key) == nullptr) object.add(key, std::move(if_missing));
  return *std::ranges::find(object.children, key, &Value::key);
}

// A list may be written as its only item.
std::vector<std::string> texts_of(const Value* list) {
  if (list == nullptr) return {};
  if (list->type != Value::Type::array) return {list->text};
  std::vector<std::string> texts(list->children.size());
  std::ranges::transform(list->children, texts.begin(), &Value::text);
  return texts;
}

// Once copied, these would count as the user's own, and reach into the user's home.
void drop_builtin_rules(Policy& options) {
  const auto is_builtin = [](const PathEntry& entry) { return entry.origin.is_builtin(); };
  if (options.paths) std::erase_if(*options.paths, is_builtin);
  std::erase_if(options.follow, is_builtin);
  std::erase_if(options.transcripts, is_builtin);
  for (auto& [key, rule] : options.hide) {
    if (is_builtin(rule)) rule.stand_in = {};
  }
  options.projects.clear();
  options.find_repository = false;
}

// Each is stored twice: for the directory where the box is made, and as it was written, for its projects.
void keep_relative_hide_rules(Policy& options) {
  for (auto [key, rule] : std::exchange(options.hide, {})) {
    options.add_hide(rule);
    if (rule.relative.empty()) continue;
    rule.path = '.' + join_path("/", rule.relative);
    rule.optional = true;
    options.add_hide(std::move(rule));
  }
}

Value document_for(const std::vector<std::string>& profiles, Policy options) {
  drop_builtin_rules(options);
  for_each_grant(options, [](PathEntry& entry) { entry.path = resolve_path(entry.path).path; });
  for (const PathRule& rule : options.paths.value_or(std::vector<PathRule>())) {
    if (rule.create_if_missing) make_directories(rule.path, kAccessBits);
  }
  keep_relative_hide_rules(options);
  Value document = Value::object();
  document.add("extends", Value::strings(profiles));
  Value own = to_json(options);
  for (Value& member : own.children) document.children.push_back(std::move(member));
  if (!options.denied_by_flags.empty() && document.find("deny_promises") == nullptr) {
    document.add("deny_promises", Value::string(join(promise_names(options.denied_by_flags), " ")));
  }
  return document;
}

Value merged_value(const Value& stored, const Value& added, const std::string& file) {
  // A Policy would not give these back as they were written.
  if (added.key == "extends" || added.key == "hide" || added.key == "deny_promises") {
    std::vector<std::string> texts = texts_of(&stored);
    for (std::string& text : texts_of(&added)) {
      if (std::ranges::find(texts, text) == texts.end()) texts.push_back(std::move(text));
    }
    return Value::strings(texts);
  }
  Policy policy;
  for (const Value* value : {&stored, &added})
    PolicyLoader(policy).merge_box_definition(Value::object().add(added.key, *value), file);
  const Value both = to_json(policy);
  return both.find(added.key) != nullptr ? *both.find(added.key) : added;
}

}  // namespace

void add_options(Box& box, const std::vector<std::string>& profiles, Policy options) {
  for (const Value& added : document_for(profiles, std::move(options)).children) {
    const Value* const stored = box.policy.find(added.key);
    Value value = stored != nullptr ? merged_value(*stored, added, definition_of(box.name)) : added;
    value.key = added.key;
    member_of(box.policy, added.key, added) = std::move(value);
  }
}

std::vector<std::string> stored_profiles(const Box& box) { return texts_of(box.policy.find("extends")); }

bool remove_key(Box& box, std::string_view key) {
  return std::erase_if(box.policy.children, [&](const Value& member) { return member.key == key; }) > 0;
}

bool remove_stored_rules(Box& box, const std::string& path, bool with_overlays) {
  const std::string written = escape_path(path);
  const auto is_it = [&](const std::string& text) {
    return text == written || text == written + '?' || text == written + '/' || text == pattern_text(path);
  };
  size_t removed = 0;
  for (Value& member : box.policy.children) {
    if (member.key == "writable")
      removed += std::erase_if(member.children, [&](const Value& it) { return is_it(it.text); });
    if (member.key == "paths" || (member.key == "overlays" && with_overlays))
      removed += std::erase_if(member.children, [&](const Value& it) { return is_it(it.key); });
  }
  return removed > 0;
}

void add_overlay(Box& box, const std::string& path) {
  member_of(box.policy, "overlays", Value::object())
      .add(escape_path(path) + (path.ends_with('?') ? "/" : ""), Value::string(kRetentions.name(Retention::keep)));
}

}  // namespace sbx::box
