// What the keys of a policy need, and what each way of starting a sandbox offers.
#pragma once

#include <cstdint>

#include "base/enum_set.hpp"

namespace sbx {

enum class Need : uint8_t {
  injector,  // seccomp and Landlock, which a process can apply to itself
  mounts,    // over single paths
  views,     // directories that are replaced or made read-only as a whole
  overlays,
  own_files,  // made or chosen by sbx as it plans, such as a filtered copy
  store,      // a place and a lock for a kept overlay
  snapshot,   // a record of the project, taken before the program starts
  network_namespace,
  pid_namespace,
  relay,
  http,           // the program that holds the secrets and judges requests
  supervisor,     // a parent that stays
  new_program,    // to give an environment to
  process_setup,  // a directory, ids, capabilities and resource limits
  process_count,  // a count of the sandbox's processes alone
  cgroup,
  sized_directories,
  descriptors,  // above 2, passed on
  notify_socket,
  interposer,  // the injector, in front of a new program's accept
  container_engine,
};
using Needs = EnumSet<Need>;

// A launch with any of these may have to be supervised, or has work to do that a library's caller should not host.
inline constexpr Needs kSupervisedNeeds{Need::store, Need::snapshot,   Need::pid_namespace, Need::relay,
                                        Need::http,  Need::supervisor, Need::cgroup};

}  // namespace sbx
