#include "api/services.hpp"

#include "changes/leases.hpp"
#include "changes/sharing.hpp"
#include "changes/snapshots.hpp"
#include "net/relay_service.hpp"
#include "policy/ways.hpp"

namespace sbx::api {

run::Services services_for(const Policy& policy) { return services_reporting_to({}, policy); }

run::Services services_reporting_to(net::Report report, const Policy& policy) {
  const Needs needs = needs_of(policy);
  run::Services services;
  if (needs.has(Need::store)) {
    auto leases = std::make_unique<changes::Leases>();
    auto sharing = std::make_unique<changes::Sharing>(*leases);
    services.push_back(std::move(leases));
    services.push_back(std::move(sharing));
  }
  if (needs.has(Need::snapshot)) services.push_back(std::make_unique<changes::Snapshots>());
  if (needs.has(Need::relay)) services.push_back(std::make_unique<net::RelayService>(std::move(report)));
  return services;
}

}  // namespace sbx::api
