// What was asked for: all files and flags merged. Paths are absolute, but nothing has been looked up yet.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "confine/confinement.hpp"
#include "policy/home_rules.hpp"
#include "policy/limits.hpp"
#include "policy/network.hpp"
#include "policy/question.hpp"
#include "policy/variables.hpp"

namespace sbx {

inline constexpr uint64_t kPolicyVersion = 1;
inline constexpr size_t kMaxRules = 100'000;

// Where something was written.
struct Origin {
  enum class Source : uint8_t { sbx_itself, flag, document, builtin_profile, box_definition, box_project };

  std::string label;  // for messages: "p.json:7" or "--rw"
  Source source = Source::sbx_itself;

  bool is_builtin() const { return source == Source::builtin_profile; }
};

struct PathEntry {
  std::string path;
  bool optional = false;
  Origin origin;
  bool is_literal = false;  // a symlink on the way is an error
};

struct PathPattern : PathEntry {
  std::string pattern;  // the rest of the path, from its first name with a wildcard
};

struct PathRule : PathEntry {
  Permissions permissions;
  bool create_if_missing = false;
  std::optional<std::pair<std::string, std::string>> as_pattern;  // what it means if no file has this very name
};

// Such a rule takes no mount, because what is mounted gets the rights of all that lies around it. So it neither shows
// what is hidden nor makes anything read-only.
constexpr bool only_lists(Permissions permissions) { return permissions == Permission::list; }

struct HideRule : PathPattern {
  bool spares = false;   // an exception to the patterns
  std::string relative;  // `path` as it was written, if that starts at the working directory
  StandIn stand_in;

  std::string key() const { return pattern.empty() ? path : path + '\0' + pattern; }
};

// For a variable, the path is its name.
struct FollowRule : PathPattern {
  Followed kind = Followed::links;
};

struct TranscriptRule : PathPattern {
  std::vector<std::string> refuse;  // a line with one of these JSON strings stays on its side
};

struct Expectation {
  bool is_allowed = false;
  Origin origin;
  bool lacks_variable = false;  // so its path is still as it was written
};

enum class GitConfig : uint8_t { read_only, private_copy };

enum class Retention : uint8_t { keep, discard };

struct OverlayRule : PathEntry {
  Retention retention = Retention::keep;
};

enum class HomeMode : uint8_t { host, overlay, empty };

enum class Backend : uint8_t { automatic, native, container };

// What it leaves out is not narrowed.
struct Serving {
  Origin origin;
  std::optional<Promises> promises;
  Promises denied;
  std::optional<kernel::SyscallSet> allowed_calls;
  kernel::SyscallSet denied_calls;
  std::optional<bool> system;
  std::optional<std::vector<PathRule>> paths;

  bool narrows_paths(bool has_system) const { return paths || system.value_or(has_system) != has_system; }
};

struct Policy {
  std::string description;

  std::optional<Promises> promises;
  Promises named_promises;      // those that were asked for, not merely left over from the full set
  Promises denied_by_flags;     // no further flag can bring these back
  bool asks_for_route = false;  // the user has, and not just a built-in profile
  kernel::SyscallSet allowed_calls;
  kernel::SyscallSet denied_calls;
  kernel::SyscallSet calls_denied_by_flags;
  Penalty penalty = Penalty::eperm;

  std::optional<std::vector<PathRule>> paths;
  bool system = false;
  bool notify_socket = false;
  std::vector<PathEntry> projects;
  bool find_repository = false;
  GitConfig git_config = GitConfig::read_only;
  bool insists_on_git_config = false;    // a built-in profile makes do with a read-only one
  std::map<std::string, HideRule> hide;  // by path and pattern; with the rules of `filter` and `share` that hide a file
  std::vector<FollowRule> follow;
  std::vector<TranscriptRule> transcripts;

  bool readonly_root = false;
  bool private_root = false;
  bool private_tmp = false;
  bool private_dev = false;
  bool pid_namespace = false;
  HomeMode home = HomeMode::host;
  std::vector<OverlayRule> overlays;
  std::vector<PathEntry> writable;
  bool snapshot = false;

  // For boxes; no key sets these.
  std::string box;                             // its name
  std::optional<std::string> persistent_home;  // takes the place of an empty one
  bool maps_projects = false;                  // their owners' files seem to be `uid`'s

  NetworkRules network;

  VariableRules env;
  std::optional<PathEntry> cwd;
  std::optional<std::string> uid;
  std::optional<std::string> gid;
  uint64_t capabilities = 0;
  std::set<int> keep_fds;
  Limits limits;
  bool best_effort = false;

  std::optional<Backend> backend;
  std::string image;
  std::string engine;

  std::optional<Serving> serving;
  std::map<Question, Expectation> expected;

  bool has_path_rules() const { return paths || system; }

  // The built-in profiles' rules serve the user's own home, and bring nothing into an empty one.
  bool follows(const FollowRule& rule) const { return home != HomeMode::empty || !rule.origin.is_builtin(); }

  void add_promises(Promises added, bool is_builtin = false) {
    promises = promises.value_or(Promises()) | added;
    named_promises |= added;
    asks_for_route = asks_for_route || (added.has(Promise::route) && !is_builtin);
  }

  void deny_promises(Promises denied) {
    // It shares calls with these, and whoever denies them has not asked to get those back.
    if (denied.has_any({Promise::inet, Promise::recvfd}) && !asks_for_route) denied |= Promise::route;
    asks_for_route = asks_for_route && !denied.has(Promise::route);
    promises = promises.value_or(kAllPromises) - denied;
    named_promises -= denied;
  }

  // The later word on a call wins.
  void allow_call(kernel::SyscallId call) {
    allowed_calls.add(call);
    denied_calls.remove(call);
  }

  void deny_call(kernel::SyscallId call) {
    denied_calls.add(call);
    allowed_calls.remove(call);
  }

  // A later entry for the same path wins, also over one that hid it.
  void add_rule(PathRule rule) {
    if (!only_lists(rule.permissions)) hide.erase(rule.path);
    (paths ? *paths : paths.emplace()).push_back(std::move(rule));
  }

  // Likewise, except that no built-in profile shows what the user has hidden.
  void add_hide(HideRule rule) {
    std::string key = rule.key();
    const auto earlier = rule.origin.is_builtin() && !rule.spares ? hide.find(key) : hide.end();
    if (earlier != hide.end() && !earlier->second.origin.is_builtin() && !earlier->second.spares) {
      earlier->second.optional = earlier->second.optional || rule.optional;
      return;
    }
    hide.insert_or_assign(std::move(key), std::move(rule));
  }
};

}  // namespace sbx
