#include "plan/confinement.hpp"

#include "util/error.hpp"

namespace sbx {

Confinement confinement_of(const Policy& policy) {
  Confinement confinement;
  confinement.promises = policy.promises;
  if (policy.promises && policy.promises->has(Promise::exec) && !policy.promises->has(Promise::rpath)) {
    fail("the promise exec needs rpath: the kernel and the loader have to read what is executed");
  }
  confinement.allowed_calls = policy.allowed_calls;
  confinement.denied_calls = policy.denied_calls;
  confinement.penalty = policy.penalty;
  confinement.path_rules = policy.has_path_rules();
  confinement.notifies = policy.notify_socket;
  confinement.connect_ports = policy.network.connect_ports.has_value();
  confinement.bind_ports = policy.network.bind_ports.has_value();
  confinement.binds_nothing = confinement.bind_ports && policy.network.bind_ports->empty();
  confinement.best_effort = policy.best_effort;

  // Denying one promise leaves all the others, which must not open files that the rest of the policy closes.
  confinement.file_promises = policy.named_promises;
  if (!confinement.path_rules) {
    confinement.file_promises |= policy.promises.value_or(Promises()) - Promises{Promise::tmppath, Promise::ipc};
  }
  if (confinement.path_rules && confinement.permits(Promise::exec)) confinement.file_promises |= Promise::exec;
  return confinement;
}

std::vector<PortGrant> port_grants(const Policy& policy) {
  std::vector<PortGrant> grants;
  // Under dns alone, Landlock is what holds TCP to port 53, and a rule must not widen that.
  if (policy.promises && !policy.promises->has(Promise::inet)) {
    if (policy.network.connect_ports.value_or(Ports()).contains(kDnsPort)) grants.push_back({kDnsPort, false});
    return grants;
  }
  for (const uint16_t port : policy.network.connect_ports.value_or(Ports())) grants.push_back({port, false});
  for (const uint16_t port : policy.network.bind_ports.value_or(Ports())) grants.push_back({port, true});
  return grants;
}

}  // namespace sbx
