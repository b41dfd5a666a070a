#include "query/known_files.hpp"

#include <algorithm>

#include "policy/json.hpp"
#include "util/embedded.hpp"
#include "util/path.hpp"
#include "util/strings.hpp"

namespace sbx::query {
namespace {

const std::vector<json::Value>& entries_under(std::string_view key) {
  static const json::Value kLists = json::parse(embedded_known_files()[0].content, "the known files");
  return kLists.find(key)->children;
}

bool is_listed(std::string_view key, std::string_view path) {
  return std::ranges::any_of(entries_under(key), [&](const json::Value& pattern) {
    return matches(pattern.text, path) || matches(pattern.text + "/*", path);
  });
}

const json::Value* cache_named(std::string_view directory) {
  const auto& caches = entries_under("caches");
  const auto found = std::ranges::find(caches, base_name(directory), &json::Value::key);
  return found != caches.end() ? &*found : nullptr;
}

}  // namespace

bool is_probed(std::string_view path, bool changes_it) {
  return is_listed("probed", path) || is_listed(changes_it ? "probed_by_writing" : "probed_by_reading", path) ||
         cache_named(path) != nullptr || cache_named(parent_of(path)) != nullptr;
}

std::string_view token_prefix_of(std::string_view token) {
  for (const json::Value& prefix : entries_under("token_prefixes")) {
    if (token.starts_with(prefix.text)) return prefix.text;
  }
  return {};
}

bool is_optional_library(std::string_view path) { return is_listed("probed_by_loading", path); }

bool is_cosmetic(std::string_view path) { return is_listed("cosmetic", path); }

std::optional<std::string> source_of_cached(std::string_view path) {
  const json::Value* const cache = cache_named(parent_of(path));
  if (cache == nullptr) return std::nullopt;
  const std::string_view name = base_name(path);
  return join_path(parent_of(parent_of(path)), name.substr(0, name.find('.'))) + cache->text;
}

bool is_named_like_credentials(std::string_view path) { return is_listed("credentials", path); }

std::vector<std::string> places_of_system_credentials() {
  std::vector<std::string> places;
  for (const json::Value& pattern : entries_under("credentials")) {
    if (pattern.text.starts_with('/')) places.push_back(pattern.text);
  }
  return places;
}

bool is_way_out(std::string_view socket) { return is_listed("ways_out", socket); }

bool is_obeyed(std::string_view path) { return is_listed("obeyed", path); }

std::vector<std::string> obeyed_in_home() {
  std::vector<std::string> names;
  for (const json::Value& name : entries_under("obeyed_in_home")) names.push_back(name.text);
  return names;
}

}  // namespace sbx::query
