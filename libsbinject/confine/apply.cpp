#include "confine/apply.hpp"

#include "confine/environment.hpp"
#include "confine/landlock_needs.hpp"
#include "confine/rulesets.hpp"
#include "kernel/capabilities.hpp"

namespace sbx {
namespace {

bool may_have_net_admin() {
  kernel::Capabilities own;
  return own.read() < 0 || (own.permitted() >> CAP_NET_ADMIN & 1) != 0;
}

Status apply(const wire::Message& message, wire::GrantReader& grants, char** environment, StatusHandler warn) {
  Confinement confinement = message.confinement;
  const char* const notify_socket = confinement.notifies ? find_variable(environment, kNotifyVariable) : nullptr;
  confinement.abstract_sockets_open = notify_socket != nullptr && *notify_socket == '@';
  if (confinement.promises && confinement.permits(Promise::route) && may_have_net_admin())
    confinement.allow_for_net_admin();
  const int abi = landlock::query_abi();
  Status refusal;
  const auto drop = [&](const Status& unenforced) {
    if (confinement.best_effort) return warn(unenforced);
    if (refusal.ok()) refusal = unenforced;
  };
  if (abi <= 0) {
    for_each_rule_that_needs_landlock(confinement, false, [&](const char* rule) {
      drop({rule, "without Landlock", -abi});
    });
  }
  if (needs_newer_landlock(confinement, abi)) drop({kPortRules, "without Landlock ABI 4"});
  SBX_TRY(refusal);
  const Layers layers = layers_for(confinement, abi);
  Rulesets rulesets;
  SBX_TRY(rulesets.begin(confinement, layers, false));
  for (Grant grant; !grants.done();) {
    SBX_TRY(grants.next(grant));
    SBX_TRY(rulesets.add(grant));
  }
  for (std::string_view ports = message.ports; !ports.empty();)
    SBX_TRY(rulesets.add(*wire::parse_port_grant(take_field(ports, ","))));
  if (notify_socket != nullptr) SBX_TRY(rulesets.add_notify_socket(notify_socket));
  SBX_TRY(forbid_new_privileges());
  SBX_TRY(rulesets.enforce_first());
  return seccomp::install(filter_for(confinement, layers));
}

}  // namespace

void apply_whole_policy(std::string_view text, char** environment, StatusHandler require, StatusHandler warn,
                        Injector injector) {
  wire::Message message;
  require(wire::decode(text, message));
  const bool serves = !message.serving.empty();
  if (serves != (injector == Injector::serving)) {
    require({"confine this program: for this SBX_POLICY, LD_PRELOAD has to name",
             (serves ? serving::kLibraryName : kInjectorName).data()});
  }
  if (serves && (serving::is_in_force() || find_variable(environment, serving::kVariable) != nullptr))
    require({"confine this program: it is under another policy with serving already"});
  wire::GrantReader grants(message.grants);
  require(apply(message, grants, environment, warn));
  serves ? keep_only_serving_part(environment, message.serving) : scrub_environment(environment, Preloads::users);
}

}  // namespace sbx
