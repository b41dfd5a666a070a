// The part of a plan that each program in a sandbox has for itself: rules, ids and what to execute.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "confine/confinement.hpp"
#include "confine/layers.hpp"
#include "confine/serving.hpp"
#include "host/accounts.hpp"
#include "host/program.hpp"
#include "plan/target.hpp"
#include "policy/policy.hpp"

namespace sbx {

// A Landlock rule. Grant explains the members.
struct FileGrant {
  std::string path;
  Permissions permissions;
  Grantor grantor = Grantor::rule;
  bool optional = false;
  bool resolved = false;
  bool is_file = false;
  Origin origin;
};

struct LoaderGrant {
  std::string path;
  Permissions permissions;
  Grantor grantor = Grantor::loader;
  bool is_covered = false;  // by the policy's own rules, so that it only says what a view has to carry in
};

struct StageTwo {
  bool narrows_paths = false;
  bool narrows_calls = false;
  std::string library;        // where the injector is; empty to load it from memory
  std::string installed;      // a file that spares the copy in memory, if it turns out to hold the same
  std::string first_preload;  // a sanitizer runtime, which insists on coming first
  bool serves = false;        // the build for `serving` comes from memory, and does stage 2 as well
  bool is_early = false;      // for a further program that loads no injector: it loses the allowance before exec

  bool needed() const { return narrows_paths || narrows_calls || serves || !first_preload.empty(); }
};

struct ServingPlan {
  Confinement confinement;
  std::vector<FileGrant> grants;
  serving::Manner manner;
  std::string library;  // for the program and all that it executes; empty if it comes as stage 2
  std::string text;     // all of the above, for SBX_SERVING
};

struct ResourceLimit {
  int resource = 0;
  uint64_t value = 0;
};

struct Credentials {
  std::optional<Account> account;  // to switch to
  uint64_t capabilities = 0;
  bool drop_bounding_set = false;
  bool keeps_privileges = false;
};

// What can differ between runs of one plan.
struct Invocation {
  std::vector<std::string> arguments;
  Environment environment;
  std::vector<int> kept_fds;  // sorted, all above 2
};

struct ProcessPlan {
  Confinement confinement;
  Layers layers;  // of stage 1
  bool use_seccomp = true;
  int landlock_abi = 0;
  bool all_threads = false;  // of a process that confines itself
  std::vector<FileGrant> grants;
  std::vector<PortGrant> ports;
  std::vector<LoaderGrant> program_grants;
  StageTwo stage_two;
  std::optional<ServingPlan> serving;
  std::optional<Observation> observation;

  Credentials credentials;
  std::vector<ResourceLimit> limits;
  std::optional<std::string> directory;  // to change to

  Program program;  // empty in a plan that was made without a command
  Invocation invocation;

  bool has_program() const { return !program.exec_path.empty(); }
  bool is_audited() const { return observation && observation->audits; }
  // Whether Landlock closes what no rule grants, so that it needs no mount.
  bool enforces_path_rules() const { return confinement.path_rules && !is_audited(); }
};

}  // namespace sbx
