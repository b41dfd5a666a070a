#include "plan/serving.hpp"

#include "confine/builtin_grants.hpp"
#include "confine/landlock_needs.hpp"
#include "confine/wire.hpp"
#include "plan/confinement.hpp"
#include "plan/system_files.hpp"
#include "plan/views.hpp"
#include "policy/serving.hpp"
#include "policy/words.hpp"

namespace sbx {
namespace {

using kernel::SyscallSet;

void refuse_denied(const SyscallSet& needed, const SyscallSet& denied, const std::string& label) {
  needed.for_each([&](kernel::SyscallId call) {
    if (denied.has(call)) fail("{}: serving needs the call {}, which is denied", label, kernel::syscall_name(call));
  });
}

void refuse_impossible(const Confinement& start, const Confinement& serving, const std::string& label) {
  constexpr auto kBefore = SyscallSet::of("seccomp getpid getuid getgid unshare nanosleep landlock_create_ruleset");
  constexpr auto kAfter = SyscallSet::of("futex rt_sigprocmask");
  constexpr auto kAccepts = SyscallSet::of("accept accept4");
  if (!serving.permits(Promise::stdio)) fail("{}: serving has to keep the promise stdio", label);
  if (!serving.permits(Promise::inet) && !serving.permits(Promise::unix_sockets) &&
      !serving.allowed_calls.has_any(kAccepts))
    fail("{}: serving has to keep inet or unix, or allow accept by name; it begins before the first accept", label);
  if (serving.denied_calls.has(*kernel::find_syscall("accept")) &&
      serving.denied_calls.has(*kernel::find_syscall("accept4")))
    fail("{}: serving cannot deny accept; it begins before the first one", label);
  refuse_denied(kBefore, start.denied_calls, label);
  refuse_denied(kAfter, serving.denied_calls, label);
  if (start.allowed_calls.has(*kernel::find_syscall("io_uring_setup")))
    fail("{}: serving cannot go with io_uring, through which a process could accept without narrowing", label);
}

bool can_add_landlock_layer(const Confinement& start) {
  using enum Promise;
  constexpr auto kNeeded = SyscallSet::of("openat openat2 close fstat fcntl landlock_add_rule landlock_restrict_self");
  return !start.denied_calls.has_any(kNeeded) &&
         (start.permits(rpath) || start.file_promises.has_any({tmppath, ipc, tty, dns, vminfo}));
}

// The most that the rest of the policy gives there.
Permissions permissions_at_start(const std::string& path, const Policy& policy, const PathRules& rules) {
  Permissions given = permissions_at(rules.granted, path) | permissions_without_a_rule(policy);
  if (const auto nearest = find_enclosing(rules.granted, path);
      nearest != rules.granted.end() && narrows(nearest->second, rules))
    given -= kModifying;
  for (const std::vector<PathGrant>* others : {&rules.views, &rules.promised}) {
    for (const PathGrant& grant : *others) given |= is_within(path, grant.path) ? grant.permissions : Permissions();
  }
  for (const BuiltinGrant& grant : builtin_grants()) {
    if (rules.file_promises.has(grant.promise) && is_within(path, grant.path)) given |= grant.permissions;
  }
  return with_implied(given);
}

void refuse_wider_paths(const PathRules& narrowed, const Policy& policy, const PathRules& rules) {
  for (const auto& [path, grant] : narrowed.granted) {
    const auto hidden = find_enclosing(rules.hidden, path);
    const Permissions wider = grant.permissions - permissions_at_start(path, policy, rules);
    if (hidden != rules.hidden.end() && permissions_at(rules.granted, path).empty())
      fail("{}: serving can only narrow, and {} hides {}", grant.origin.label, hidden->second.origin.label, path);
    if (!wider.empty()) {
      fail("{}: serving can only narrow, and the rest of the policy does not grant {} on {}", grant.origin.label,
           permission_letters(wider), path);
    }
  }
  for (const PathGrant* rule : narrowing_rules(narrowed)) {
    if (permissions_at_start(rule->path, policy, rules).has_any(kModifying)) {
      fail("{}: serving cannot make {} read-only beneath a directory that stays writable; grant the others one by one",
           rule->origin.label, rule->path);
    }
  }
}

void add_grants(const Policy& policy, const Policy& narrowed, const PathRules& rules, Resolver& resolver,
                Findings& findings, ServingPlan& serving) {
  PathRules own = resolve_all_rules(narrowed, {}, serving.confinement.file_promises, resolver, findings);
  const bool has_own_paths = policy.serving.value().paths.has_value();
  if (has_own_paths || narrowed.system) refuse_wider_paths(own, policy, rules);
  add_locale_data(narrowed, resolver, own);
  const auto add = [&](const PathGrant& grant) {
    serving.grants.push_back({grant.path, grant.permissions, grant.grantor, grant.optional});
  };
  for (const auto& [path, grant] : own.granted) add(grant);
  // The server may make what is missing now.
  for (const PathGrant& grant : own.skipped) add(grant);
  for (const PathGrant& grant : own.promised) add(grant);
  if (has_own_paths || !serving.confinement.path_rules) return;
  for (const PathGrant& grant : rules.views) add(grant);
}

}  // namespace

ServingPlan plan_serving(const Policy& policy, const Confinement& start, const PathRules& rules, Resolver& resolver,
                         Findings& findings, bool is_unconfined) {
  const Serving& asked = policy.serving.value();
  refuse_wider_calls(policy);
  if (asked.system == false && !asked.paths && !policy.system)
    fail("{}: serving has no system to take away; give it the paths to keep", asked.origin.label);
  const Policy narrowed = while_serving(policy);
  ServingPlan serving{confinement_of(narrowed)};
  Confinement& confinement = serving.confinement;
  confinement.phase = Phase::serving;
  confinement.own_pids = start.own_pids;
  if (is_unconfined) return serving;
  refuse_impossible(start, confinement, asked.origin.label);
  // The first filter has them, and to keep them a second time might take Landlock.
  if (confinement.promises == start.promises && confinement.allowed_calls == start.allowed_calls)
    confinement.promises.reset();
  if (!confinement.promises && !confinement.path_rules && confinement.allowed_calls == start.allowed_calls &&
      confinement.denied_calls == start.denied_calls)
    findings.warnings.push_back(text_of("{}: serving takes nothing away", asked.origin.label));

  serving.manner.filter_only = !can_add_landlock_layer(start);
  for_each_rule_that_needs_landlock(confinement, false, [&](const char* rule) {
    if (serving.manner.filter_only)
      fail("{}: cannot {} while serving, as the rest of the policy lets it open nothing", asked.origin.label, rule);
  });
  add_grants(policy, narrowed, rules, resolver, findings, serving);
  return serving;
}

std::string text_of_serving(const ServingPlan& serving) {
  std::vector<Grant> grants;
  for (const FileGrant& grant : serving.grants)
    grants.push_back({grant.path.c_str(), grant.permissions, grant.grantor, grant.optional});
  if (!serving.library.empty()) grants.push_back({serving.library.c_str(), kRead, Grantor::promise, true});
  std::vector<char> buffer(wire::kLongestVariable - serving::kVariable.size() - 1);
  TextWriter text(buffer);
  wire::encode_serving(serving.confinement, serving.manner, grants, text);
  if (text.overflowed()) fail("serving outgrows the kernel's 128 KiB for a variable; grant directories");
  return std::string(text.text());
}

void divert_for_serving(const ProcessPlan& process, SyscallSet& watched) {
  const seccomp::Selection first = layers_for(process.confinement, process.landlock_abi).selection;
  // Among threads it may have to do without Landlock.
  for (const int abi : {0, process.landlock_abi}) {
    const seccomp::Selection second = layers_for(process.serving.value().confinement, abi).selection;
    for (kernel::SyscallId call = 0; call < kernel::kSyscallCount; ++call) {
      const seccomp::Decision decision(second, call);
      const bool is_open = decision.tested().empty() && decision.otherwise() == seccomp::kAllow;
      if (!is_open && decision != seccomp::Decision(first, call)) watched.add(call);
    }
  }
}

}  // namespace sbx
