// What this host will do for a policy and a program. Plain data: making one changes nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "confine/confinement.hpp"
#include "confine/layers.hpp"
#include "host/host.hpp"
#include "host/program.hpp"
#include "host/resolver.hpp"
#include "plan/mount_steps.hpp"
#include "policy/policy.hpp"
#include "util/environment.hpp"

namespace sbx {

struct PathGrant : ResolvedPath {
  Permissions permissions;
  Grantor grantor = Grantor::rule;
  bool written = false;  // the user wrote this very path; only such a rule narrows
  bool optional = false;
  Origin origin;

  bool modifies() const { return permissions.has_any(kModifying); }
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
struct Shortfall {
  std::string rule;  // completes "cannot ..."
  Lack lack;
};

struct Namespaces {
  int flags = 0;  // CLONE_NEW*
  std::string uid_map;
  std::string gid_map;
};

struct Plan {
  Confinement confinement;
  Layers layers;  // of stage 1
  bool use_seccomp = true;
  std::vector<PathGrant> grants;
  std::vector<LoaderGrant> program_grants;
  StageTwo stage_two;

  std::vector<std::string> directories_to_create;
  Namespaces namespaces;
  MountPlan mounts;
  std::optional<std::string> directory;  // to change to
  std::vector<int> kept_fds;             // sorted, all above 2
  bool drop_bounding_set = false;

  Program program;  // empty in a plan that was made without a command
  Environment environment;

  std::vector<Shortfall> shortfalls;
  std::vector<std::string> warnings;
};

// Mistakes in the policy throw. With an empty command, it plans for the policy alone.
Plan make_plan(const Policy& policy, const Host& host, std::vector<std::string> command, Environment environment);

// Throws for the first shortfall, unless the policy is best effort: then each becomes a warning.
void settle_shortfalls(Plan& plan);

}  // namespace sbx
