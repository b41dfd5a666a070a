#include "api/services.hpp"

#include "changes/leases.hpp"
#include "changes/sharing.hpp"
#include "changes/snapshots.hpp"
#include "http/service.hpp"
#include "policy/ways.hpp"

namespace sbx::api {
namespace {

// Returns the relay, if any of `relayed` is needed.
net::RelayService* add_services(Needs needs, Needs relayed, run::Services& services) {
  if (needs.has(Need::store)) {
    auto leases = std::make_unique<changes::Leases>();
    auto sharing = std::make_unique<changes::Sharing>(*leases);
    services.push_back(std::move(leases));
    services.push_back(std::move(sharing));
  }
  if (needs.has(Need::snapshot)) services.push_back(std::make_unique<changes::Snapshots>());
  net::RelayService* const relay =
      needs.has_any(relayed) || needs.has(Need::http) ? &run::add_service<net::RelayService>(services) : nullptr;
  if (needs.has_any({Need::relay, Need::http})) run::add_service<http::HttpService>(services, *relay);
  return relay;
}

}  // namespace

run::Services services_for(const Policy& policy) {
  run::Services services;
  add_services(needs_of(policy), Need::relay, services);
  return services;
}

Features::Features(const Policy& policy, bool is_supervised, observe::Recorder* log) {
  const Needs needs = needs_of(policy);
  // Without namespaces, the stand-in for a private /tmp takes a supervisor too.
  if (!is_supervised && !needs.has_any(kSupervisedNeeds) && !policy.private_tmp) return;
  relay = add_services(needs, Need::network_namespace, services);
  control = &control::Control::add_to(services, relay, log);
}

}  // namespace sbx::api
