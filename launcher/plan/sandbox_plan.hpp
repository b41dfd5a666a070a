// The part of a plan that is made once, however many programs run in it: namespaces, mounts and services.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "host/proxy.hpp"
#include "host/resolver.hpp"
#include "plan/layout.hpp"
#include "policy/policy.hpp"

namespace sbx {

struct Namespaces {
  int flags = 0;  // CLONE_NEW*
  std::string uid_map;
  std::string gid_map;
};

struct HiddenPath : ResolvedPath {
  Origin origin;
  std::optional<std::string> rule;  // its key in the policy, unless sbx hides it of its own accord
  bool is_match = false;            // of a pattern
};

// A mount that protects or replaces one of the host's paths. The kernel drops it if the host replaces what lies
// beneath.
struct Cover {
  enum class Kind : uint8_t { hidden, read_only, text, parent_link };

  std::string path;
  Kind kind = Kind::hidden;                   // a parent_link is only kept in its place
  bool is_mounted = true;                     // false if the path is missing at the start
  std::optional<std::string> pinned_beneath;  // the directories between this one and the path must not be renamed
  std::string text;                           // what shows in the file's place
};

// A hide pattern for the entries of one directory.
struct EntryPattern {
  std::string directory;
  std::string pattern;
  std::set<std::string> settled;  // the names that the plan has hidden or spared
};

// A directory in sbx's own state, to be made like one of the host's.
struct StateDirectory {
  std::string path;
  struct stat original;
};

struct RelayPlan {
  bool answers_names = false;  // false if it only publishes ports
  std::vector<HostRule> allow;
  Ports publish;
  std::optional<Proxy> proxy;
  bool best_effort = false;
};

struct SandboxPlan {
  // All that a launch makes on the host.
  std::vector<std::string> directories_to_create;
  std::vector<StateDirectory> state_directories;
  std::optional<std::string> temporary_directory;  // stands in for a private /tmp, and is removed afterwards

  Namespaces namespaces;
  Layout layout;
  MountPlan mounts;  // the steps that build the layout
  std::vector<HiddenPath> hidden;
  bool may_narrow_later = false;  // a read-only rule beneath a writable one names a path that is missing for now

  // The rest takes a supervisor.
  bool is_supervised = false;
  bool own_pids = false;
  std::optional<RelayPlan> relay;
  std::optional<uint64_t> timeout_ms;
  std::vector<Cover> covers;
  std::vector<EntryPattern> overlay_patterns;  // they also hide what the host adds to an overlay's original
  std::vector<std::string> git_redirections;   // files that should not appear during the run
};

}  // namespace sbx
