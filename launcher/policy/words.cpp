#include "policy/words.hpp"

#include <sys/capability.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "util/error.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

// The text's size if it has no wildcard.
size_t start_of_pattern(std::string_view text) {
  size_t star = text.find('*');
  while (star != std::string_view::npos && star > 0 && text[star - 1] == '\\') star = text.find('*', star + 1);
  return star == std::string_view::npos ? text.size() : text.rfind('/', star) + 1;
}

}  // namespace

std::vector<std::string_view> split_words(std::string_view text) { return split(text, " ,\t\r\n"); }

Promises parse_promises(std::string_view words) {
  Promises promises;
  for (const std::string_view word : split_words(words)) {
    const auto promise = find_promise(lower_case(word));
    if (!promise) fail_unknown("promise", word, promise_names(kAllPromises));
    promises |= *promise;
  }
  return promises;
}

std::vector<std::string_view> promise_names(Promises promises) {
  std::vector<std::string_view> names;
  for_each_promise(promises, [&](Promise promise) { names.push_back(promise_name(promise)); });
  return names;
}

kernel::SyscallId parse_syscall(std::string_view name) {
  if (const auto call = kernel::find_syscall(lower_case(name))) return *call;
  std::vector<std::string_view> known;
  for (kernel::SyscallId call = 0; call < kernel::kSyscallCount; ++call) known.push_back(kernel::syscall_name(call));
  fail_unknown("system call", name, known);
}

std::vector<std::string_view> syscall_names(const kernel::SyscallSet& calls) {
  std::vector<std::string_view> names;
  calls.for_each([&](kernel::SyscallId call) { names.push_back(kernel::syscall_name(call)); });
  return names;
}

std::optional<PermissionWord> try_parse_permissions(std::string_view word) {
  PermissionWord parsed{{}, word.ends_with('?')};
  if (parsed.optional) word.remove_suffix(1);
  for (const char letter : lower_case(word)) {
    const size_t index = kPermissionLetters.find(letter);
    if (index == std::string_view::npos) return std::nullopt;
    parsed.permissions |= static_cast<Permission>(index);
  }
  if (parsed.permissions.empty()) return std::nullopt;
  return parsed;
}

PermissionWord parse_permissions(std::string_view word) {
  if (const auto parsed = try_parse_permissions(trim(word))) return *parsed;
  fail(
      "unknown permission {}; combine r (read), w (write), x (execute), c (create) and l (list), as in \"r\" or "
      "\"rwc\", and end with ? if the path may be missing",
      in_quotes(word));
}

std::string permission_letters(Permissions permissions) {
  std::string letters;
  for (size_t i = 0; i < kPermissionLetters.size(); ++i) {
    if (permissions.has(static_cast<Permission>(i))) letters += kPermissionLetters[i];
  }
  return letters;
}

std::vector<std::string> capability_names(uint64_t capabilities) {
  std::vector<std::string> names;
  for (cap_value_t capability = 0; capability < cap_max_bits(); ++capability) {
    if ((capabilities >> capability & 1) == 0) continue;
    const std::unique_ptr<char, int (*)(void*)> name(cap_to_name(capability), cap_free);
    names.push_back(replace_all(name ? name.get() : "", "cap_", ""));
  }
  return names;
}

uint64_t parse_capability(std::string_view name) {
  const std::vector<std::string> known = capability_names(~uint64_t{0});
  if (lower_case(name).starts_with("cap_")) name.remove_prefix(4);
  return uint64_t{1} << index_of_word("capability", name, std::vector<std::string_view>(known.begin(), known.end()));
}

bool is_valid_pattern(std::string_view text) {
  const std::string_view pattern = text.substr(start_of_pattern(text));
  return pattern.find("${") == std::string_view::npos && pattern.find("\\*") == std::string_view::npos;
}

std::pair<std::string, std::string> split_pattern(std::string_view text) {
  const size_t start = start_of_pattern(text);
  if (!is_valid_pattern(text)) fail("{}: a variable or a \\* cannot follow a wildcard", in_quotes(text.substr(start)));
  const std::string_view path = start == 0 && !text.empty() ? "." : text.substr(0, start);
  return {replace_all(path, "\\*", "*"), std::string(text.substr(start))};
}

HideRule parse_hide_rule(std::string_view text) {
  HideRule rule;
  rule.spares = take_prefix(text, "!");
  if ((rule.optional = text.ends_with('?'))) text.remove_suffix(1);
  std::tie(rule.path, rule.pattern) = split_pattern(text);
  rule.optional = rule.optional || rule.spares;
  return rule;
}

int parse_descriptor(std::string_view digits) {
  const auto number = parse_number(digits, INT_MAX);
  if (!number) fail("{} is not a descriptor number", in_quotes(digits));
  return static_cast<int>(*number);
}

size_t index_of_word(std::string_view kind, std::string_view word, std::span<const std::string_view> names) {
  const auto found = std::find(names.begin(), names.end(), lower_case(trim(word)));
  if (found == names.end()) fail_unknown(kind, word, names);
  return static_cast<size_t>(found - names.begin());
}

}  // namespace sbx
