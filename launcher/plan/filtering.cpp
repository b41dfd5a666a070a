#include "plan/filtering.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "policy/json.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

// Patterns, ready to be tried on each of many thousand settings.
class KeyMatcher {
 public:
  explicit KeyMatcher(const KeyPatterns& patterns) {
    for (std::string_view pattern : patterns) {
      KeyPath& words = (take_prefix(pattern, "!") ? exceptions_ : patterns_).emplace_back();
      for (const std::string_view word : split(pattern, " ")) words.push_back(lower_case(word));
    }
  }

  // The keys are in lower case.
  bool names(std::span<const std::string> keys) const {
    const auto fits = [&](const KeyPath& words) {
      return !words.empty() && words.size() <= keys.size() &&
             std::equal(words.rbegin(), words.rend(), keys.rbegin(), matches);
    };
    return std::any_of(patterns_.begin(), patterns_.end(), fits) &&
           std::none_of(exceptions_.begin(), exceptions_.end(), fits);
  }

  bool may_end_in(const std::string& key) const {
    return std::any_of(patterns_.begin(), patterns_.end(),
                       [&](const KeyPath& words) { return !words.empty() && matches(words.back(), key); });
  }

 private:
  std::vector<KeyPath> patterns_;
  std::vector<KeyPath> exceptions_;
};

KeyPath in_lower_case(KeyPath keys) {
  for (std::string& key : keys) key = lower_case(key);
  return keys;
}

class Filtering {
 public:
  Filtering(const Filter& filter, const Audience& audience)
      : format_(filter.format), drop_(filter.drop), projects_(filter.projects), audience_(audience) {}

  FilteredText run(std::string_view text) && {
    std::string filtered = format_ == FileFormat::json ? from_json(text) : from_lines(text);
    return {std::move(filtered), std::move(dropped_)};
  }

 private:
  // Such a value is no secret itself, and lets the user pass one in on purpose.
  bool is_usable_reference(std::string_view value) const {
    if (!take_prefix(value, "${") || !value.ends_with('}')) return false;
    value.remove_suffix(1);
    return audience_.has_variable(value);
  }

  // People paste passwords with slashes in them. What follows the colon is then no port.
  static std::string_view authority_of(std::string_view url) {
    const std::string_view authority = url.substr(0, url.find('/'));
    const size_t colon = authority.find(':');
    const bool is_cut = colon != std::string_view::npos && authority.find_first_of("@$[") == std::string_view::npos &&
                        authority.find_first_not_of("0123456789", colon + 1) != std::string_view::npos;
    return is_cut ? url.substr(0, url.find('/', url.find('@'))) : authority;
  }

  void remove_passwords_from_urls(std::string& text) {
    for (size_t at = 0; (at = text.find("://", at)) != std::string::npos; at += 3) {
      const std::string_view rest = std::string_view(text).substr(at + 3);
      const std::string_view authority = authority_of(rest.substr(0, rest.find_first_of(" \t\n\"")));
      const size_t sign = authority.rfind('@');
      if (sign == std::string_view::npos) continue;
      const std::string_view login = authority.substr(0, sign);
      const bool is_ssh_user = std::string_view(text).substr(0, at).ends_with("ssh") && is_plain_word(login);
      if (is_ssh_user || is_usable_reference(login.substr(login.find(':') + 1))) continue;
      dropped_.push_back(text_of("the password for {}", authority.substr(sign + 1)));
      text.erase(at + 3, sign + 1);
      has_changed_ = true;
    }
  }

  // For the last of the keys.
  bool is_left_out(std::span<const std::string> keys, std::string_view name, std::string_view value) {
    if (projects_.names(keys.first(keys.size() - 1)) && !audience_.has_project(name)) return has_changed_ = true;
    if (!drop_.names(keys) || is_usable_reference(value)) return false;
    if (std::string whole = join(keys, " "); dropped_.empty() || dropped_.back() != whole)
      dropped_.push_back(std::move(whole));
    return has_changed_ = true;
  }

  void filter_value(json::Value& value, KeyPath& keys) {
    remove_passwords_from_urls(value.text);
    const bool is_object = value.type == json::Value::Type::object;
    std::vector<json::Value> kept;
    for (json::Value& child : value.children) {
      if (is_object) keys.push_back(lower_case(child.key));
      if (!is_object || !is_left_out(keys, child.key, child.text))
        filter_value(kept.emplace_back(std::move(child)), keys);
      if (is_object) keys.pop_back();
    }
    value.children = std::move(kept);
  }

  std::string from_json(std::string_view text) {
    if (trim(text).empty()) return std::string(text);
    json::Value root;
    try {
      root = json::parse(text, "");
    } catch (const Error& error) {
      std::string_view message = error.what() + 1;
      const auto line = parse_number(take_field(message, ":"), UINT32_MAX);
      fail("{}it is not valid JSON", line ? text_of("line {}: ", *line) : "");
    }
    KeyPath keys;
    filter_value(root, keys);
    return has_changed_ || has_json_comment(text) ? json::write(root) : std::string(text);
  }

  static bool has_json_comment(std::string_view text) {
    bool is_quoted = false;
    for (size_t at = 0; at < text.size(); ++at) {
      if (text[at] == '/' && !is_quoted) return true;
      if (text[at] == '"') is_quoted = !is_quoted;
      if (text[at] == '\\') ++at;
    }
    return false;
  }

  bool is_left_out(const SettingsPiece& piece) {
    const KeyPath keys = in_lower_case(piece.keys);
    for (size_t count = 1; count <= keys.size(); ++count) {
      if (is_left_out({keys.data(), count}, piece.keys[count - 1], count == keys.size() ? unquoted(piece.value) : ""))
        return true;
    }
    if (piece.nested.empty()) return false;
    const std::string value = lower_case(piece.nested);
    const auto words = split(value, "{}[],=:. \t\n\"'");
    const bool may_hold_secret = std::any_of(
        words.begin(), words.end(), [&](std::string_view word) { return drop_.may_end_in(std::string(word)); });
    if (may_hold_secret || projects_.names(keys))
      fail("{} has settings nested in it; start a line with each", join(piece.keys, "."));
    return false;
  }

  std::string from_lines(std::string_view text) {
    std::vector<SettingsPiece> kept;
    for (SettingsPiece& piece : split_settings(format_, text)) {
      if (!is_left_out(piece)) remove_passwords_from_urls(kept.emplace_back(std::move(piece)).text);
    }
    const bool may_have_comment = text.find_first_of(format_ == FileFormat::ini ? "#;" : "#") != std::string_view::npos;
    return has_changed_ || may_have_comment ? join_settings(format_, kept) : std::string(text);
  }

  const FileFormat format_;
  const KeyMatcher drop_;
  const KeyMatcher projects_;
  const Audience& audience_;
  std::vector<std::string> dropped_;
  bool has_changed_ = false;
};

}  // namespace

FilteredText filter_text(const Filter& filter, std::string_view text, const Audience& audience) {
  return Filtering(filter, audience).run(text);
}

bool names_setting(const KeyPatterns& patterns, const KeyPath& keys) {
  return KeyMatcher(patterns).names(in_lower_case(keys));
}

}  // namespace sbx
