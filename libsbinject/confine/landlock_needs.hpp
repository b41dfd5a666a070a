#pragma once

#include "confine/confinement.hpp"
#include "landlock/access.hpp"

namespace sbx {

// The first rule that cannot be kept without Landlock, worded to complete "cannot ...", or null if there is none.
// `for_loader` adds what the loader allowance needs.
constexpr const char* rule_that_needs_landlock(const Confinement& confinement, bool for_loader) {
  using enum Promise;
  if (confinement.path_rules) return "enforce the path rules";
  if (for_loader && confinement.denies_opening()) return "keep a dynamic program's loader to its own files";
  if (!confinement.promises) return nullptr;
  const Promises promises = *confinement.promises;
  if (for_loader && !promises.has(rpath)) return "keep a dynamic program's loader to its own files, as rpath is absent";
  if (confinement.file_promises.has(tmppath) && !promises.has({rpath, wpath, cpath})) return "keep tmppath to /tmp";
  if (confinement.file_promises.has(debug) && !confinement.own_pids) return "keep debug inside the sandbox";
  return nullptr;
}

inline constexpr const char* kPortRules = "enforce the port rules";

constexpr bool needs_newer_landlock(const Confinement& confinement, int abi) {
  return (confinement.connect_ports || confinement.bind_ports) && landlock::supported_by(abi).net == 0;
}

}  // namespace sbx
