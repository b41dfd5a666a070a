// What a machine and a user can do, as a plain value, so that plans for other hosts can be tested.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "host/machine.hpp"

namespace sbx {

// Why something is not available, and what to do about it.
struct MissingFeature {
  std::string cause;
  std::string remedy;
};

struct Host {
  const Machine* machine = nullptr;
  std::pair<int, int> kernel;  // its version
  int landlock_abi = 0;
  std::optional<MissingFeature> no_landlock;
  // These cost something to find out, so a launch assumes that they work until it has reason to doubt.
  std::optional<MissingFeature> no_seccomp;
  std::optional<MissingFeature> no_namespaces;
  std::optional<MissingFeature> no_fresh_proc;
  std::optional<MissingFeature> no_cgroups;

  uid_t uid = 0;
  gid_t gid = 0;
  bool ids_differ = false;    // real and effective: the loader then ignores preloads
  uint64_t capabilities = 0;  // effective
  uint64_t permitted_capabilities = 0;

  bool has_capability(int capability) const { return (capabilities >> capability & 1) != 0; }
};

// This machine, and this process.
Host inspect_host();

std::optional<MissingFeature> probe_seccomp();
MissingFeature missing_seccomp(int error);
MissingFeature missing_namespaces(const std::string& cause, int error);

// Ubuntu lets unshare succeed and denies what follows, by which time there is no way back.
bool apparmor_restricts_namespaces();

// By AppArmor or SELinux, under which exec can change which files a process may read.
bool may_be_labelled();
// The profile has to name the program that makes the namespaces, which for a library is its caller.
std::string apparmor_remedy(std::string_view program);

}  // namespace sbx
