// The part of a plan that is made once, however many programs run in it: namespaces, mounts and services.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "host/glob.hpp"
#include "host/proxy.hpp"
#include "host/resolver.hpp"
#include "plan/layout.hpp"
#include "policy/policy.hpp"

namespace sbx {

struct Namespaces {
  int flags = 0;  // CLONE_NEW*
  std::string uid_map;
  std::string gid_map;

  bool operator==(const Namespaces&) const = default;
};

struct HiddenPath : ResolvedPath {
  Origin origin;
  std::optional<std::string> rule;  // its key in the policy, unless sbx hides it of its own accord
  bool is_match = false;            // of a pattern
  bool yields = false;              // only ~/* hides it, which gives way to what is followed
  bool has_stand_in = false;        // what an overlay holds there is the sandbox's own, and stays in view
};

inline constexpr size_t kLargestShownFile = size_t{16} << 20;

// A hidden file that the sandbox gets a copy of: a filtered one, or a login.
struct ShownFile {
  std::string named;     // as the rule has it, links and all
  std::string path;      // where the copy lies
  std::string original;  // differs if that is a link
  std::string rule;      // its key in the policy
  StandIn how;
  bool leads_to_hidden = false;
  bool is_withheld = false;            // it cannot be shown safely
  std::optional<std::string> content;  // nothing then, or if the host has no such file
  mode_t mode = 0;
  std::vector<std::string> dropped;
};

// Where the copies of git's settings lie, each in a directory that has its index for a name.
inline constexpr const char* kPrivateGitDirectory = "/.sbx/git";

struct PrivateGitConfig {
  std::string original;
  std::string content;
};

// A mount that protects or replaces one of the host's paths. The kernel drops it if the host replaces what lies
// beneath.
struct Cover {
  enum class Kind : uint8_t { hidden, read_only, text, parent_link, link };

  std::string path;
  Kind kind = Kind::hidden;                   // a parent_link is only kept in its place
  bool is_mounted = true;                     // false if the path is missing at the start
  std::optional<std::string> pinned_beneath;  // the directories between this one and the path must not be renamed
  std::string text;                           // what shows in the file's place, or the link's target
};

// A hide pattern for the entries of one directory.
struct EntryPattern {
  std::string directory;
  std::string pattern;
  std::set<std::string> settled;  // the names that the plan has hidden or spared
  bool has_stand_in = false;

  // Whether it hides this entry, which the host has made since the plan.
  bool hides_newcomer(std::string_view path) const {
    const std::string name(base_name(path));
    return parent_of(path) == directory && matches_entry(pattern, name) && !settled.contains(name);
  }
};

// A directory in sbx's own state, to be made like one of the host's.
struct StateDirectory {
  std::string path;
  struct stat original;
};

struct RelayPlan {
  bool answers_names = false;  // false if it only publishes ports
  std::vector<HostRule> allow;
  PortMap publish;
  TrafficRules traffic;
  Proxies proxies;
  bool best_effort = false;
  bool audits = false;  // any name is answered, and the supervisor may admit any destination
  bool asks = false;    // likewise, but a connection to what is not listed waits for the user's answer
};

struct CgroupPlan {
  Limits limits;
  std::string bus;  // see CgroupPlace
  std::vector<std::string> mounts;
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
  std::vector<PathEntry> followed;
  std::vector<ShownFile> shown;
  std::vector<std::string> projects;  // with the work trees, those whose entries a filter keeps
  std::vector<std::string> work_trees;
  bool may_narrow_later = false;  // a read-only rule beneath a writable one names a path that is missing for now

  // The rest takes a supervisor.
  bool is_supervised = false;
  std::vector<std::string> workplaces;  // a command that is typed in one of these means this sandbox
  bool own_pids = false;
  std::optional<RelayPlan> relay;
  std::set<std::string> secrets_within_reach;  // whose files lie where the sandbox may make links
  std::optional<uint64_t> timeout_ms;
  uint64_t kill_after_ms = 2000;   // between a timeout's SIGTERM and its SIGKILL
  std::optional<uint64_t> cpu_ms;  // to tell why a process was killed
  std::optional<CgroupPlan> cgroup;
  Limits sampled;
  bool is_measured = false;  // so nothing outlives the program
  std::vector<Cover> covers;
  std::vector<EntryPattern> overlay_patterns;  // they also hide what the host adds to an overlay's original
  std::vector<std::string> git_redirections;   // files that should not appear during the run
  std::vector<std::string> repositories;       // git directories, in which new submodules are looked at afterwards
  std::vector<PrivateGitConfig> git_configs;
  std::vector<TranscriptRule> transcripts;

  bool hides_newcomer(std::string_view path) const {
    return std::ranges::any_of(overlay_patterns, [&](const EntryPattern& one) { return one.hides_newcomer(path); });
  }
};

}  // namespace sbx
