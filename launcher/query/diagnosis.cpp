#include "query/diagnosis.hpp"

#include <algorithm>

#include "policy/words.hpp"
#include "util/format.hpp"
#include "util/quoting.hpp"
#include "util/strings.hpp"

namespace sbx::query {
namespace {

// A rule for a file that is still to be made has to name its directory.
std::string_view subject_of(const FileQuestion& access) {
  return access.changes_entry ? parent_of(access.path) : access.path;
}

Permissions wanted_by(const FileQuestion& access) {
  if (access.changes_entry) return access.needs | Permission::create;
  return access.changes_metadata ? Permission::write : access.needs.empty() ? kRead : access.needs;
}

Promises promises_for(Permissions permissions) {
  Promises promises;
  if (permissions.has(Permission::read)) promises |= Promise::rpath;
  if (permissions.has(Permission::write)) promises |= Promise::wpath;
  if (permissions.has(Permission::create)) promises |= Promise::cpath;
  return promises;
}

}  // namespace

Diagnosis::Diagnosis(const Policy& policy, const Plan& plan, const Machine& machine, Coverage coverage)
    : policy_(policy), plan_(plan), machine_(machine), coverage_(std::move(coverage)) {
  for (const HiddenPath& hidden : plan.sandbox().hidden) {
    if (hidden.rule) hidden_[hidden.path] = &hidden;
  }
}

Remedy Diagnosis::promising(Promises missing) const {
  missing -= policy_.promises.value_or(kAllPromises);
  const Promises overruled = missing & policy_.denied_by_flags;
  return {missing - overruled,
          {},
          {},
          overruled.empty() ? "" : text_of("take {} out of --deny", join(promise_names(overruled), " "))};
}

// Only a rule for all of /proc holds for every process.
Remedy Diagnosis::granting(std::string_view path, Permissions wanted) const {
  if (is_within(path, "/proc/self")) path = "/proc";
  if (plan_.process().confinement.path_rules) return {{}, {{std::string(path), coverage_.rule_to_add(path, wanted)}}};
  return {{}, {}, {"-d " + shell_word(path)}};
}

Remedy Diagnosis::rule_for(const FileQuestion& access) const {
  const bool is_judged = access.changes_entry || !access.needs.empty();
  if (!plan_.process().confinement.path_rules || !is_judged ||
      coverage_.by_rules(subject_of(access)).has(wanted_by(access)))
    return {};
  return granting(subject_of(access), wanted_by(access));
}

// The host has the file, and the sandbox does not show it.
std::optional<Remedy> Diagnosis::of_concealed(const FileQuestion& access) const {
  const auto& [root, around] = plan_.sandbox().layout.enclosing(access.path);
  const auto hidden = find_enclosing(hidden_, access.path);
  const bool is_hidden = hidden != hidden_.end() && is_within(hidden->first, root);
  const bool is_covered = around.kind == Mount::Kind::blank && (access.error != 0 || root == access.path);
  const bool is_absent =
      access.error == ENOENT && (around.is_own() || (is_hidden && around.kind == Mount::Kind::overlay));
  if (!is_covered && (!is_absent || (access.may_create && access.is_possible() && !access.is_on_read_only_mount())))
    return std::nullopt;
  if (is_covered && access.error == 0 && access.needs.empty() && !access.changes_entry && !access.changes_metadata)
    return std::nullopt;

  const ResolvedPath original = Resolver(machine_).resolve(subject_of(access));
  if (!original.exists() || original.per_process || (around.kind == Mount::Kind::blank && !is_hidden))
    return std::nullopt;
  const bool has_the_last_word =
      is_hidden && hidden->first == original.path && hidden->second->origin.source == Origin::Source::flag;
  if (is_hidden && (has_the_last_word || !plan_.process().confinement.path_rules)) {
    return Remedy{.advice = text_of("it is hidden by {}", hidden->second->origin.label)};
  }
  return granting(original.path, wanted_by(access));
}

std::optional<Remedy> Diagnosis::of_read_only_mount(const FileQuestion& access) const {
  const bool stores = S_ISREG(access.mode) || S_ISDIR(access.mode);
  const bool writes =
      access.changes_entry || access.changes_metadata || (access.needs.has(Permission::write) && stores);
  if (!writes || !access.is_on_read_only_mount()) return std::nullopt;
  if (!machine_.is_on_writable_mount(std::string(subject_of(access)))) return std::nullopt;
  return granting(subject_of(access), wanted_by(access));
}

std::optional<Remedy> Diagnosis::of_file(const FileQuestion& access, bool loading) const {
  if (auto remedy = of_concealed(access)) return remedy;
  const bool is_listing = S_ISDIR(access.mode) && !access.changes_entry;
  const Permissions wanted = access.changes_entry ? wanted_by(access) : access.needs;
  const Permissions lacking = coverage_.lacking(subject_of(access), wanted, is_listing, loading);
  std::optional<Remedy> remedy = plan_.sandbox().mounts.steps.empty() ? std::nullopt : of_read_only_mount(access);
  if ((lacking.empty() && !remedy) || !access.is_possible()) return std::nullopt;
  if (!remedy) remedy = rule_for(access);
  return *remedy |= promising(promises_for(lacking));
}

std::optional<Remedy> Diagnosis::of_socket_file(const FileQuestion& access) const {
  if (auto remedy = of_concealed(access)) return remedy;
  if (!S_ISSOCK(access.mode) || coverage_.can_connect(access.path) || !access.is_possible()) return std::nullopt;
  return granting(access.path, Permission::write);
}

bool Diagnosis::is_relayed(const std::string& host, uint16_t port) const {
  return plan_.sandbox().relay && std::any_of(plan_.sandbox().relay->allow.begin(), plan_.sandbox().relay->allow.end(),
                                              [&](const HostRule& rule) {
                                                const auto ports = rule.ports();
                                                return (rule.host == host || rule.matches_name(host)) &&
                                                       std::find(ports.begin(), ports.end(), port) != ports.end();
                                              });
}

std::optional<Remedy> Diagnosis::of_port(const PortQuestion& access) const {
  const auto& [address, port] = access.endpoint;
  const std::string& host = access.host;
  const NetworkRules& network = policy_.network;
  const std::optional<Ports>& listed = access.binds ? network.bind_ports : network.connect_ports;
  Remedy remedy;
  if (access.is_tcp && plan_.process().layers.handled.net != 0) {
    if (listed && !listed->contains(port))
      remedy.flags.insert(text_of("--{}-port {}", access.binds ? "bind" : "connect", port));
    if (!access.is_look_up()) remedy |= promising(Promise::inet);
  }
  if (plan_.process().confinement.network == NetworkIsolation::own_namespace && !access.binds) {
    const bool is_local = address.is_loopback();
    const bool means_host = !is_local || (access.is_tcp && access.only_the_host_listens());
    if (access.is_look_up() && network.mode == NetworkMode::none) {
      remedy.advice = "there is no network; name the host with --allow-host";
    } else if (access.is_tcp && means_host && !is_relayed(host, port)) {
      remedy.flags.insert("--allow-host " +
                          shell_word(is_local ? text_of("localhost:{}", port) : HostRule{{}, host, port}.text()));
    }
  }
  return remedy.as_flags().empty() && remedy.advice.empty() ? std::nullopt : std::optional(remedy);
}

}  // namespace sbx::query
