// Where this process could make a cgroup for a sandbox.
#pragma once

#include <set>
#include <vector>

#include "host/host.hpp"

namespace sbx {

inline constexpr std::string_view kCgroupRoot = "/sys/fs/cgroup";
inline constexpr std::string_view kSandboxPrefix = "sbx-sandbox-";

// A cgroup that hands controllers to its children cannot hold processes, so those that it had wait in here meanwhile.
inline constexpr const char* kWaitingRoom = "sbx-outside";

struct CgroupPlace {
  std::optional<MissingFeature> missing;
  std::string bus;  // of the systemd that has to be asked for a scope; empty if this process's own cgroup will do
  std::set<std::string, std::less<>> controllers;
  std::vector<std::string> mounts;  // all through which cgroups can be changed

  std::optional<MissingFeature> lack_of(std::string_view controller) const;
};

CgroupPlace find_cgroup_place(const Host& host);

// Its directory. For a process in a waiting room, that of the cgroup around it.
std::optional<std::string> own_cgroup(const Machine& machine);

}  // namespace sbx
