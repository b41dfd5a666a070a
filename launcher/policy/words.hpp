// The words of a policy, as files and flags both spell them. A word that is not known throws, naming the nearest.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.hpp"

namespace sbx {

// Separated by spaces or commas.
std::vector<std::string_view> split_words(std::string_view text);

Promises parse_promises(std::string_view words);
std::vector<std::string_view> promise_names(Promises promises);

kernel::SyscallId parse_syscall(std::string_view name);
std::vector<std::string_view> syscall_names(const kernel::SyscallSet& calls);

struct PermissionWord {
  Permissions permissions;
  bool optional = false;
};
std::optional<PermissionWord> try_parse_permissions(std::string_view word);
PermissionWord parse_permissions(std::string_view word);
std::string permission_letters(Permissions permissions);

// With or without "cap_". The result is a set of one.
uint64_t parse_capability(std::string_view name);
std::vector<std::string> capability_names(uint64_t capabilities);

// The path before the first name with a wildcard, and the rest. \* is a star that is no wildcard.
std::pair<std::string, std::string> split_pattern(std::string_view text);
bool is_valid_pattern(std::string_view text);

// A rule for `hide` whose path is still as it was written: [!]PATH[?].
HideRule parse_hide_rule(std::string_view text);

int parse_descriptor(std::string_view digits);

// An enumeration and the names of its values, in their order.
template <typename Enum, size_t kCount>
struct Choice {
  std::string_view kind;
  std::array<std::string_view, kCount> names;

  Enum parse(std::string_view word) const;
  std::string_view name(Enum value) const { return names[static_cast<size_t>(value)]; }
};

size_t index_of_word(std::string_view kind, std::string_view word, std::span<const std::string_view> names);

template <typename Enum, size_t kCount>
Enum Choice<Enum, kCount>::parse(std::string_view word) const {
  return static_cast<Enum>(index_of_word(kind, word, names));
}

inline constexpr Choice<Penalty, 2> kPenalties{"penalty", {"eperm", "kill"}};
inline constexpr Choice<HomeMode, 3> kHomeModes{"kind of home", {"host", "overlay", "empty"}};
inline constexpr Choice<Retention, 2> kRetentions{"kind of overlay", {"keep", "discard"}};
inline constexpr Choice<GitConfig, 2> kGitConfigs{"kind of git_config", {"read-only", "private"}};
inline constexpr Choice<Backend, 3> kBackends{"backend", {"auto", "native", "container"}};
inline constexpr Choice<NetworkMode, 3> kNetworkModes{"network mode", {"host", "none", "allow"}};

}  // namespace sbx
