#include "host/cgroups.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/text.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

constexpr const char* kUseUnified = "boot with systemd.unified_cgroup_hierarchy=1 cgroup_no_v1=all";

bool is_unit(std::string_view cgroup) {
  return cgroup.ends_with(".service") || cgroup.ends_with(".scope") || cgroup.ends_with(".slice");
}

// A user may write all the cgroups of their own systemd, but those are that one's to manage.
bool is_delegated(const std::string& cgroup, const Machine& machine) {
  if (!machine.permits(cgroup, W_OK) || !machine.permits(cgroup + "/cgroup.subtree_control", W_OK)) return false;
  if (!is_unit(cgroup) || machine.has_attribute(cgroup, "user.delegate") ||
      machine.has_attribute(cgroup, "trusted.delegate"))
    return true;
  // Before version 251, systemd left no mark that a user can read.
  const auto own = machine.status_of(cgroup);
  const auto above = machine.status_of(std::string(parent_of(cgroup)));
  return own && above && own->st_uid != above->st_uid;
}

// Whoever left a service would escape its limits, and systemd would no longer hear from them. Desktops start terminals
// as services named app-*, which have neither.
bool is_in_service(std::string_view cgroup) {
  while (cgroup != "/" && !is_unit(cgroup)) cgroup = parent_of(cgroup);
  return cgroup.ends_with(".service") && !base_name(cgroup).starts_with("app-");
}

// Of those that a move to a scope beneath `giver` would leave.
std::optional<std::string> limited_cgroup(std::string cgroup, const std::string& giver, const Machine& machine) {
  for (; !is_within(giver, cgroup); cgroup = std::string(parent_of(cgroup))) {
    const auto is_set = [&](const char* file) {
      return !machine.read_small_file(join_path(cgroup, file)).value_or("max").starts_with("max");
    };
    if (base_name(cgroup).starts_with(kSandboxPrefix) || is_set("memory.max") || is_set("memory.high") ||
        is_set("cpu.max"))
      return cgroup;
  }
  return std::nullopt;
}

// Otherwise systemd would take this process's id for another's. Pid 1 may be hidden.
bool shares_pids_with_systemd(const Machine& machine) {
  const std::string status = machine.read_small_file("/proc/self/status").value_or("");
  const auto is_nested = [](std::string_view line) {
    return line.starts_with("NSpid:") && split(line, "\t").size() > 2;
  };
  return std::ranges::none_of(split(status, "\n"), is_nested) &&
         machine.read_small_file("/proc/1/comm").value_or("systemd").starts_with("systemd");
}

}  // namespace

std::optional<MissingFeature> CgroupPlace::lack_of(std::string_view controller) const {
  if (missing || controllers.contains(controller)) return missing;
  return MissingFeature{text_of("the cgroup controller {} is not delegated", controller),
                        text_of("add it to Delegate= in {}", bus.empty() ? "this service's unit" : "user@.service")};
}

std::optional<std::string> own_cgroup(const Machine& machine) {
  const std::string text = machine.read_small_file("/proc/self/cgroup").value_or("");
  for (std::string_view line : split(text, "\n")) {
    if (!take_prefix(line, "0::/") || line.starts_with("..")) continue;
    const std::string path = join_path(kCgroupRoot, "./" + std::string(line));
    return base_name(path) == kWaitingRoom ? std::string(parent_of(path)) : path;
  }
  return std::nullopt;
}

CgroupPlace find_cgroup_place(const Host& host) {
  if (host.no_cgroups) return {host.no_cgroups};
  const Machine& machine = *host.machine;
  CgroupPlace place;
  bool has_first_version = false;
  for (const auto& [point, type] : machine.mount_table()) {
    if (type == "cgroup2") place.mounts.push_back(point);
    has_first_version = has_first_version || type == "cgroup";
  }
  const auto own = own_cgroup(machine);
  if (!own || std::ranges::count(place.mounts, kCgroupRoot) == 0 || !machine.status_of(*own)) {
    if (has_first_version) return {{{"this host has its controllers on cgroup v1, and sbx needs v2", kUseUnified}}};
    return {{{"cgroup v2 is not mounted here", text_of("mount it on {}", kCgroupRoot)}}};
  }

  std::string giver = *own;
  if (!is_delegated(*own, machine)) {
    if (is_in_service(*own)) {
      return {{{text_of("the cgroup of the service {} is not delegated", base_name(*own)),
                "add Delegate=yes to its unit"}}};
    }
    const bool is_root = host.uid == 0;
    place.bus = is_root ? "/run/dbus/system_bus_socket" : text_of("/run/user/{}/bus", host.uid);
    giver = is_root ? std::string(kCgroupRoot)
                    : text_of("{0}/user.slice/user-{1}.slice/user@{1}.service", kCgroupRoot, host.uid);
    if (!machine.status_of(place.bus) || !machine.status_of(giver) || !shares_pids_with_systemd(machine)) {
      return {
          {{"no cgroup is delegated to this process, and there is no systemd to ask for one",
            "start it from a login session, with dbus-user-session installed, or from a service with Delegate=yes"}}};
    }
    if (const auto limited = limited_cgroup(*own, giver, machine)) {
      return {{{text_of("a cgroup of its own would be outside the limits of {}", *limited),
                "start it in a unit within those limits that has Delegate=yes"}}};
    }
  }
  const std::string names = machine.read_small_file(giver + "/cgroup.controllers").value_or("");
  for (const std::string_view name : split(names, " \n")) place.controllers.emplace(name);
  return place;
}

}  // namespace sbx
