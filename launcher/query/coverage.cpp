#include "query/coverage.hpp"

#include "confine/builtin_grants.hpp"
#include "host/resolver.hpp"

namespace sbx::query {

using namespace landlock;

Coverage::Coverage(const ProcessPlan& plan, const Machine& machine)
    : handled_(plan.layers.handled.fs), withheld_(plan.layers.withheld) {
  Resolver resolver(machine);
  for (const FileGrant& grant : plan.grants) {
    add(grant.path, grant.permissions, grant.grantor);
    if (grant.grantor == Grantor::rule || grant.grantor == Grantor::view) rules_[grant.path] |= grant.permissions;
  }
  for (const LoaderGrant& grant : plan.program_grants)
    add(resolver.resolve(grant.path).path, grant.permissions, grant.grantor);
  for (const BuiltinGrant& grant : builtin_grants()) {
    if (plan.confinement.file_promises.has(grant.promise))
      add(resolver.resolve(grant.path).path, grant.permissions, Grantor::promise);
  }
}

void Coverage::add_inherited(const std::string& path, Permissions mode) { add(path, mode, Grantor::promise); }

void Coverage::add(const std::string& path, Permissions permissions, Grantor grantor) {
  (grantor == Grantor::loader ? loaders_rights_ : rights_)[path] |= rights_of(permissions, grantor, withheld_);
}

Permissions Coverage::by_rules(std::string_view path) const {
  Permissions permissions;
  for (;; path = parent_of(path)) {
    if (const auto found = rules_.find(path); found != rules_.end()) permissions |= found->second;
    if (path == "/") return permissions;
  }
}

uint64_t Coverage::rights_at(std::string_view path, bool loading) const {
  uint64_t rights = ~handled_;
  for (;; path = parent_of(path)) {
    if (const auto found = rights_.find(path); found != rights_.end()) rights |= found->second;
    if (const auto found = loaders_rights_.find(path); loading && found != loaders_rights_.end())
      rights |= found->second;
    if (path == "/") return rights;
  }
}

Permissions Coverage::lacking(std::string_view path, Permissions wanted, bool is_directory, bool loading) const {
  const uint64_t rights = rights_at(path, loading);
  const std::pair<Permission, uint64_t> needs[] = {{Permission::read, is_directory ? kReadDir : kReadFile},
                                                   {Permission::write, kWriteFile},
                                                   {Permission::execute, kExecute},
                                                   {Permission::create, kMakeReg}};
  for (const auto& [permission, right] : needs) {
    if ((rights & right) != 0) wanted -= permission;
  }
  return wanted;
}

Permissions Coverage::rule_to_add(std::string_view path, Permissions wanted) const {
  const bool replaces_or_narrows = rules_.contains(path) || by_rules(path).has_any(kModifying);
  return replaces_or_narrows ? wanted | by_rules(path) : wanted;
}

bool Coverage::can_connect(std::string_view socket) const { return (rights_at(socket, false) & kResolveUnix) != 0; }

}  // namespace sbx::query
