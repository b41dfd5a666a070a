#pragma once

#include "confine/confinement.hpp"
#include "landlock/access.hpp"

namespace sbx {

// Visits each rule that cannot be kept without Landlock, worded to complete "cannot ...". `for_loader` adds what the
// loader allowance needs.
template <typename Visit>
constexpr void for_each_rule_that_needs_landlock(const Confinement& confinement, bool for_loader, Visit visit) {
  using enum Promise;
  if (confinement.path_rules) visit("enforce the path rules");
  if (for_loader && confinement.denies_opening()) {
    visit("keep a dynamic program's loader to its own files");
  } else if (for_loader && !confinement.permits(rpath)) {
    visit("keep a dynamic program's loader to its own files, as rpath is absent");
  }
  if (!confinement.promises) return;
  if (confinement.file_promises.has(tmppath) && !confinement.promises->has({rpath, wpath, cpath}))
    visit("keep tmppath to /tmp");
  if (confinement.file_promises.has(debug) && !confinement.own_pids) visit("keep debug inside the sandbox");
}

inline constexpr const char* kPortRules = "enforce the port rules";

constexpr bool needs_newer_landlock(const Confinement& confinement, int abi) {
  return (confinement.connect_ports || confinement.bind_ports) && landlock::supported_by(abi).net == 0;
}

}  // namespace sbx
