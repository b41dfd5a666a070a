#include "confine/apply.hpp"

#include <sys/stat.h>

#include "confine/environment.hpp"
#include "confine/rulesets.hpp"
#include "confine/shortfall.hpp"

namespace sbx {
namespace {

Status apply_stage_two(const Confinement& confinement, const wire::Handoff& handoff) {
  if (handoff.library_fd >= 0) kernel::call(SYS_close, handoff.library_fd);
  if (handoff.ruleset_fd >= 0) {
    const Fd ruleset(handoff.ruleset_fd);
    SBX_TRY(landlock::enforce(ruleset.get()));
  }
  if (handoff.observed) return check(kernel::call(SYS_seccomp, wire::kStageTwoMark, 0, nullptr), "reach the observer");
  if (!handoff.filter) return {};
  seccomp::FilterSpec filter = filter_for(confinement, divide(confinement, landlock::query_abi()));
  filter.only_loader_calls = true;
  return seccomp::install(filter);
}

bool is_socket_file(const char* path) {
  struct stat file {};
  return *path == '/' && kernel::call(SYS_newfstatat, AT_FDCWD, path, &file, 0) == 0 && S_ISSOCK(file.st_mode);
}

Status apply_whole(const wire::Message& message, wire::GrantReader& grants, char** environment, Warn warn) {
  Confinement confinement = message.confinement;
  const char* const notify_socket = confinement.notifies ? find_variable(environment, kNotifyVariable) : nullptr;
  confinement.abstract_sockets_open = notify_socket != nullptr && *notify_socket == '@';
  const int abi = landlock::query_abi();
  if (const char* rule = rule_that_needs_landlock(confinement, false); abi <= 0 && rule != nullptr) {
    const Status unenforced{rule, "without Landlock", -abi};
    if (!confinement.best_effort) return unenforced;
    warn(unenforced);
  }
  if (needs_newer_landlock(confinement, abi)) {
    const Status unenforced{kPortRules, "without Landlock ABI 4"};
    if (!confinement.best_effort) return unenforced;
    warn(unenforced);
  }
  const Layers layers = divide(confinement, abi);
  Rulesets rulesets;
  SBX_TRY(rulesets.begin(confinement, layers, false));
  for (Grant grant; !grants.done();) {
    SBX_TRY(grants.next(grant));
    SBX_TRY(rulesets.add(grant));
  }
  for (std::string_view ports = message.ports; !ports.empty();)
    SBX_TRY(rulesets.add(*wire::parse_port_grant(take_field(ports, ","))));
  if (notify_socket != nullptr && is_socket_file(notify_socket))
    SBX_TRY(rulesets.add({notify_socket, Permission::write}));
  SBX_TRY(forbid_new_privileges());
  SBX_TRY(rulesets.enforce_first());
  return seccomp::install(filter_for(confinement, layers));
}

}  // namespace

Status apply(const wire::Message& message, wire::GrantReader& grants, char** environment, Warn warn) {
  if (message.handoff) return apply_stage_two(message.confinement, *message.handoff);
  return apply_whole(message, grants, environment, warn);
}

}  // namespace sbx
