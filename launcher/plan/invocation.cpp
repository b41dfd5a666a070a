#include "plan/invocation.hpp"

#include <climits>

#include "base/text.hpp"
#include "confine/wire.hpp"
#include "host/proxy.hpp"

namespace sbx {
namespace {

constexpr int kFirstPassedFd = 3;

void add_activated(const Environment& environment, const Machine& machine, std::set<int>& fds) {
  const auto listener = environment.get("LISTEN_PID");
  if (!listener || parse_number(*listener, INT_MAX) != machine.own_pid()) return;
  const auto count = static_cast<int>(parse_number(environment.get("LISTEN_FDS").value_or(""), INT_MAX).value_or(0));
  for (int fd = kFirstPassedFd; fd - kFirstPassedFd < count && machine.is_inherited(fd); ++fd) fds.insert(fd);
}

}  // namespace

// Anywhere in an argument, as in --config=/dev/fd/63. zsh writes /proc/self/fd/N.
std::set<int> descriptors_named_in(std::span<const std::string> command) {
  std::set<int> fds;
  for (const std::string_view argument : command) {
    for (const std::string_view prefix : {"/dev/fd/", "/proc/self/fd/"}) {
      for (size_t at = argument.find(prefix); at != std::string_view::npos; at = argument.find(prefix, at + 1)) {
        const std::string_view rest = argument.substr(at + prefix.size());
        const auto fd = parse_number(rest.substr(0, rest.find_first_not_of("0123456789")), INT_MAX);
        if (fd && *fd >= kFirstPassedFd) fds.insert(static_cast<int>(*fd));
      }
    }
  }
  return fds;
}

std::vector<int> descriptors_to_keep(const Policy& policy, const Target& target, const Machine& machine) {
  std::set<int> fds;
  if (target.descriptors) {
    for (const auto& [from, to] : *target.descriptors) fds.insert(to);
  } else {
    fds = policy.keep_fds;
    fds.merge(descriptors_named_in(target.command));
    add_activated(target.environment, machine, fds);
    // A number that is free now could be taken by one of the launcher's own descriptors.
    std::erase_if(fds, [&](int fd) { return !machine.is_inherited(fd); });
  }
  return {fds.lower_bound(kFirstPassedFd), fds.end()};
}

void set_working_directory(Environment& environment, const std::optional<std::string>& directory) {
  if (directory && environment.get("PWD")) environment.set("PWD", *directory);
}

Invocation invocation_for(const Policy& policy, const Target& target, const std::optional<std::string>& directory,
                          const Machine& machine) {
  Invocation invocation{{}, target.environment, descriptors_to_keep(policy, target, machine)};
  Environment& environment = invocation.environment;
  if (policy.network.mode == NetworkMode::allow) environment.unset_if(is_proxy_variable);
  policy.env.apply_to(environment);
  for (const auto& [name, placeholder] : target.placeholders) environment.set(name, placeholder);
  environment.unset(wire::kVariable);
  set_working_directory(environment, directory);
  return invocation;
}

}  // namespace sbx
