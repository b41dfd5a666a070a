// What this host will do for a policy and a program. Plain data: making one changes nothing.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "confine/confinement.hpp"
#include "confine/layers.hpp"
#include "host/host.hpp"
#include "host/program.hpp"
#include "host/proxy.hpp"
#include "host/resolver.hpp"
#include "plan/layout.hpp"
#include "policy/policy.hpp"
#include "util/environment.hpp"

namespace sbx {

struct PathGrant : ResolvedPath {
  Permissions permissions;
  Grantor grantor = Grantor::rule;
  bool written = false;  // the user wrote this very path; only such a rule narrows
  bool optional = false;
  Origin origin;
  bool always_real = false;  // `writable`: no overlay takes its writes
  bool is_project = false;

  bool modifies() const { return permissions.has_any(kModifying); }
};

struct HiddenPath : ResolvedPath {
  Origin origin;
  std::string rule;  // its key in the policy; empty if sbx hides it of its own accord
};

struct LoaderGrant {
  std::string path;
  Permissions permissions;
  Grantor grantor = Grantor::loader;
};

struct StageTwo {
  bool narrows_paths = false;
  bool narrows_calls = false;
  std::string library;        // where the injector is; empty to load it from memory
  std::string first_preload;  // a sanitizer runtime, which insists on coming first

  bool needed() const { return narrows_paths || narrows_calls; }
};

// A rule that this host cannot enforce. The plan is made without it, and grants nothing in its place.
struct UnenforcedRule {
  std::string rule;  // completes "cannot ..."
  MissingFeature lack;
};

struct Namespaces {
  int flags = 0;  // CLONE_NEW*
  std::string uid_map;
  std::string gid_map;
};

struct ResourceLimit {
  int resource;
  uint64_t value;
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

// The filter sends these calls, and all that it would refuse, to an observer in the supervisor.
struct Observation {
  kernel::SyscallSet watched;
  bool is_unconfined = false;  // the policy only says which calls need not be seen
};

// What is to be run.
struct Target {
  struct KeptOverlay {
    std::string upper;
    std::string work;
    std::set<std::string> common_hide_rules;  // the hide rules that every run on it has had
  };

  std::vector<std::string> command;  // if it is empty, the plan is for the policy alone
  Environment environment;
  std::map<std::string, KeptOverlay> kept_overlays;  // by the directory that they cover; the caller holds their locks
  std::array<int, 3> streams{0, 1, 2};               // the descriptors that will be its standard streams
  bool runs_often = false;                           // it is worth a longer plan
  bool needs_parent = false;
  std::optional<Observation> observation;
};

// What can differ between runs of one plan.
struct Invocation {
  std::vector<std::string> arguments;
  Environment environment;
  std::vector<int> kept_fds;  // sorted, all above 2
};

struct Plan {
  Confinement confinement;
  Layers layers;  // of stage 1
  bool use_seccomp = true;
  int landlock_abi = 0;
  std::vector<PathGrant> grants;
  std::vector<PortGrant> ports;
  std::vector<HiddenPath> hidden;
  bool may_narrow_later = false;  // a read-only rule beneath a writable one names a path that is missing for now
  std::vector<LoaderGrant> program_grants;
  StageTwo stage_two;

  std::vector<std::string> directories_to_create;
  std::vector<StateDirectory> state_directories;
  Namespaces namespaces;
  Layout layout;
  MountPlan mounts;                      // the steps that build the layout
  std::optional<std::string> directory;  // to change to
  std::optional<Account> account;        // to switch to
  uint64_t capabilities = 0;
  bool drop_bounding_set = false;
  std::vector<ResourceLimit> limits;

  std::optional<Observation> observation;
  std::optional<RelayPlan> relay;
  std::optional<uint64_t> timeout_ms;
  bool holds_overlays = false;
  bool stays_for_cleaning = false;
  std::vector<std::string> watched;  // files that should not appear during the run

  Program program;  // empty in a plan that was made without a command
  Invocation invocation;

  // For a plan that confines its caller.
  bool all_threads = false;
  bool keeps_privileges = false;

  std::vector<UnenforcedRule> shortfalls;
  std::vector<std::string> warnings;

  bool is_supervised() const {
    return confinement.own_pids || observation || relay || timeout_ms || holds_overlays || stays_for_cleaning ||
           !watched.empty();
  }
};

// Mistakes in the policy throw.
Plan make_plan(const Policy& policy, const Host& host, const Target& target = {});

// Throws for the first shortfall, unless the policy is best effort: then each becomes a warning.
void settle_shortfalls(Plan& plan);

}  // namespace sbx
