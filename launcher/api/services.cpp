#include "api/services.hpp"

#include "changes/leases.hpp"
#include "changes/sharing.hpp"
#include "changes/snapshots.hpp"
#include "policy/ways.hpp"

namespace sbx::api {

run::Services services_for(const Policy& policy) { return services_reporting_to({}, policy); }

run::Services services_reporting_to(net::Report report, const Policy& policy, net::RelayService** relay) {
  const Needs needs = needs_of(policy);
  run::Services services;
  if (needs.has(Need::store)) {
    auto leases = std::make_unique<changes::Leases>();
    auto sharing = std::make_unique<changes::Sharing>(*leases);
    services.push_back(std::move(leases));
    services.push_back(std::move(sharing));
  }
  if (needs.has(Need::snapshot)) services.push_back(std::make_unique<changes::Snapshots>());
  if (needs.has(Need::relay)) {
    auto service = std::make_unique<net::RelayService>(std::move(report));
    if (relay != nullptr) *relay = service.get();
    services.push_back(std::move(service));
  }
  return services;
}

}  // namespace sbx::api
