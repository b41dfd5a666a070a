#include "policy/ways.hpp"

#include <bit>

#include "policy/keys.hpp"

namespace sbx {
namespace {

using enum Need;

// In the order of the enumeration. Each completes "it takes ...".
constexpr std::string_view kNeedNames[] = {
    "seccomp and Landlock",
    "mounts",
    "a mount namespace",
    "overlays",
    "files of sbx's own making",
    "the store of kept overlays",
    "a snapshot before the start",
    "a network namespace",
    "a pid namespace",
    "the relay",
    "sbx-http beside a supervisor",
    "a supervisor",
    "a new program",
    "a process that the launcher sets up",
    "a count of the sandbox's processes",
    "a cgroup",
    "private directories of sbx's own making",
    "descriptors to be passed on",
    "messages to reach $NOTIFY_SOCKET from the service itself",
    "a program that starts with the injector in front of its accept",
    "a container engine, which only `sbx-launch run` starts",
};
static_assert(std::size(kNeedNames) == static_cast<size_t>(container_engine) + 1);

struct WayRow {
  std::string_view name;
  Needs offers;
  std::string_view remedy;
};

// No row is written as "all but", so a new need is offered nowhere until somebody adds it.
constexpr Needs kInAnyProcess{injector, descriptors, notify_socket};
constexpr Needs kInNamespaces =
    kInAnyProcess |
    Needs{mounts, views, overlays, own_files, network_namespace, process_setup, process_count, sized_directories};
constexpr Needs kInAChild = kInNamespaces | Needs{new_program, pid_namespace, store, interposer};
constexpr Needs kUnderASupervisor = kInAChild | Needs{supervisor, relay, http, snapshot, cgroup};

// In the order of the enumeration.
constexpr WayRow kWays[] = {
    {"the native backend", kUnderASupervisor, "remove that rule"},
    {"sbx_spawn", kUnderASupervisor, "remove that rule"},
    {"a process that confines itself", kInNamespaces, "remove that rule, or spawn a new program instead"},
    {"the two variables", kInAnyProcess | interposer,
     "that needs the launcher, so put sbx-launch in front of the command"},
    // An engine that lacks the cgroup for a count of processes drops the limit with a warning.
    {"a container",
     {injector, mounts, views, network_namespace, pid_namespace, supervisor, new_program, process_setup, notify_socket,
      container_engine},
     "remove that rule, or use a host with the native layers"},
    {"a trial", kInAChild, "remove that rule"},
};
static_assert(std::size(kWays) == static_cast<size_t>(Way::trial) + 1);

}  // namespace

Needs offers_of(Way way) { return kWays[static_cast<size_t>(way)].offers; }

Needs needs_of(const Policy& policy) {
  Needs needs;
  for (const Key& key : policy_keys()) needs |= key.needs(policy);
  return needs;
}

std::vector<std::string_view> keys_that_need(const Policy& policy, Needs needs) {
  std::vector<std::string_view> names;
  for (const Key& key : policy_keys()) {
    if (key.needs(policy).has_any(needs)) names.push_back(key.name);
  }
  return names;
}

void require_offered(const Policy& policy, Way way, Needs withheld) {
  const WayRow& row = kWays[static_cast<size_t>(way)];
  for (const Key& key : policy_keys()) {
    const Needs missing = key.needs(policy) - (row.offers - withheld);
    if (missing.empty()) continue;
    throw Error(text_of("{} cannot enforce {}, which takes {}; {}", row.name, key.name,
                        kNeedNames[std::countr_zero(missing.bits())], row.remedy),
                missing.has(container_engine) ? Error::Cause::mistake : Error::Cause::unenforceable);
  }
}

}  // namespace sbx
