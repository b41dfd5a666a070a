#include "query/coverage.hpp"

#include <algorithm>

#include "confine/builtin_grants.hpp"
#include "host/resolver.hpp"
#include "policy/words.hpp"
#include "util/format.hpp"

namespace sbx::query {
namespace {

Permissions first_of(Permissions permissions) {
  return Permissions::from_bits(permissions.bits() & (~permissions.bits() + 1));
}

}  // namespace

std::string Coverage::Rule::text() const {
  return text_of("{} on {} ({})", permission_letters(permissions), path, label);
}

Coverage::Coverage(const ProcessPlan& plan, const Machine& machine)
    : judges_connecting_((plan.layers.handled.fs & landlock::kResolveUnix) != 0) {
  Resolver resolver(machine);
  for (const FileGrant& grant : plan.grants) {
    add({grant.path, grant.grantor == Grantor::listing ? Permission::list : grant.permissions, grant.grantor,
         grant.origin.label});
  }
  for (const LoaderGrant& grant : plan.program_grants)
    add({resolver.resolve(grant.path).path, grant.permissions, grant.grantor, "the program's own"});
  for (const BuiltinGrant& grant : builtin_grants()) {
    if (!plan.confinement.file_promises.has(grant.promise)) continue;
    add({resolver.resolve(grant.path).path, grant.permissions, Grantor::promise,
         grant.promise.empty() ? "always granted" : text_of("the promise {}", promise_names(grant.promise)[0])});
  }
}

void Coverage::add_inherited(const std::string& path, Permissions mode) {
  add({path, mode, Grantor::promise, "inherited"});
}

void Coverage::add(Rule rule) {
  std::vector<Rule>& here = rules_[rule.path];
  here.push_back(std::move(rule));
}

std::vector<const Coverage::Rule*> Coverage::rules_over(std::string_view path) const {
  std::vector<const Rule*> over;
  for (;; path = parent_of(path)) {
    if (const auto found = rules_.find(path); found != rules_.end()) {
      for (const Rule& rule : found->second) over.push_back(&rule);
    }
    if (path == "/") return over;
  }
}

Permissions Coverage::by_rules(std::string_view path) const {
  Permissions permissions;
  for (const Rule* rule : rules_over(path)) {
    if (rule->grantor != Grantor::promise && rule->grantor != Grantor::loader) permissions |= rule->permissions;
  }
  return with_implied(permissions);
}

Permissions Coverage::by_promises(std::string_view path, bool loading) const {
  Permissions permissions;
  for (const Rule* rule : rules_over(path)) {
    if (rule->grantor == Grantor::promise) permissions |= with_implied(rule->permissions);
    if (rule->grantor == Grantor::loader && loading) permissions |= rule->permissions;
  }
  return permissions;
}

Permissions Coverage::own(std::string_view path) const {
  Permissions permissions;
  for (const Rule* rule : rules_over(path)) {
    if (rule->path == path && rule->grantor == Grantor::rule) permissions |= rule->permissions;
  }
  return permissions;
}

Permissions Coverage::rule_to_add(std::string_view path, Permissions wanted, bool is_writable) const {
  const Permissions above = path == "/" ? Permissions() : by_rules(parent_of(path));
  Permissions letters = without_implied((own(path) | wanted) - above);
  Permissions modifying = wanted & kModifying;
  if (modifying.empty() && is_writable && !only_lists(letters))
    modifying = (by_rules(path) | by_promises(path, false)) & kModifying;
  if (!letters.has_any(kModifying)) letters |= first_of(modifying);
  return letters.empty() ? first_of(wanted) : letters;
}

bool Coverage::can_connect(std::string_view socket) const {
  return !judges_connecting_ || std::ranges::any_of(rules_over(socket), [](const Rule* rule) {
    return rule->grantor == Grantor::rule && rule->permissions.has(Permission::write);
  });
}

}  // namespace sbx::query
