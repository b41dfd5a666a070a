#include "plan/advice.hpp"

#include <sys/stat.h>

#include "policy/words.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

Promises needed_to_write(Permissions permissions) {
  Promises needed;
  if (permissions.has(Permission::write)) needed |= Promise::wpath;
  if (permissions.has(Permission::create)) needed |= Promise::cpath;
  return needed;
}

void advise_on_rule(const Policy& policy, const PathRules& rules, const PathGrant& grant,
                    std::vector<std::string>& advice) {
  const auto say = [&](std::string_view what) {
    advice.push_back(text_of("{}: {} {}", grant.origin.label, grant.path, what));
  };
  if (only_lists(grant.permissions) && !grant.is_directory()) say("is no directory, so l grants nothing");
  if (only_lists(grant.permissions) && permissions_at(rules.granted, grant.path).has(Permission::read))
    say("can be read all the same, as the rule for a directory above it adds r");
  if (grant.permissions.has_any({Permission::read, Permission::list}) && policy.promises &&
      !policy.promises->has(Promise::rpath)) {
    say("is granted for reading, but the promises lack rpath");
  }
  if (grant.permissions.has(Permission::execute) && !permissions_at(rules.granted, grant.path).has(Permission::read)) {
    say("has x without r, and the kernel executes only what may be read");
  }
}

}  // namespace

std::vector<std::string> futile_write_grants(const Policy& policy, const GrantsByPath& granted, bool flags_only) {
  std::vector<std::string> advice;
  if (!policy.promises) return advice;
  for (const auto& [path, grant] : granted) {
    const Promises missing = needed_to_write(grant.permissions) - *policy.promises;
    if (missing.empty() || (flags_only && grant.origin.source != Origin::Source::flag) || S_ISSOCK(grant.mode))
      continue;
    if (policy.named_promises.has(Promise::tmppath) && is_within(path, "/tmp")) continue;
    advice.push_back(text_of("{}: {} is granted for writing, which the promises forbid; add -p \"{}\"",
                             grant.origin.label, path, join(promise_names(missing), " ")));
  }
  return advice;
}

std::vector<std::string> rules_that_cancel(const Policy& policy, const Machine& machine) {
  Resolver resolver(machine);
  const PathRules rules = resolve_path_rules(policy, {}, resolver);
  std::vector<std::string> advice = futile_write_grants(policy, rules.granted, false);
  for (const auto& [path, grant] : rules.granted) {
    if (grant.written || only_lists(grant.permissions)) advise_on_rule(policy, rules, grant, advice);
  }
  for (const PathGrant& old : rules.overridden) {
    const PathGrant& later = rules.granted.at(old.path);
    if (later.permissions == old.permissions) continue;
    advice.push_back(
        text_of("{}: the rule for {} is replaced by the one at {}", old.origin.label, old.path, later.origin.label));
  }
  if (policy.network.mode == NetworkMode::none && policy.named_promises.has(Promise::dns)) {
    advice.emplace_back("the dns promise is of no use, as the network is \"none\"");
  }
  if (policy.network.mode == NetworkMode::allow && policy.promises && !policy.promises->has(Promise::inet)) {
    advice.emplace_back("the allowed hosts are of no use, as the promises lack inet");
  }
  if (policy.network.mode == NetworkMode::host && !policy.network.publish.empty()) {
    advice.emplace_back("publish has no effect, as the network is the host's already");
  }
  if (policy.readonly_root && permissions_at(rules.granted, "/").has_any(kModifying)) {
    advice.emplace_back("readonly_root has no effect, as / is granted for writing");
  }
  if (policy.promises && !policy.promises->has(Promise::stdio)) {
    advice.emplace_back(kLacksStdio);
  }
  return advice;
}

}  // namespace sbx
