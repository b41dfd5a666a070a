#include "query/diagnosis.hpp"

#include <linux/capability.h>

#include <algorithm>

#include "confine/builtin_grants.hpp"
#include "plan/project.hpp"
#include "policy/words.hpp"
#include "query/network_rules.hpp"
#include "query/verdict.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx::query {
namespace {

uint64_t rights_for(Permissions letters) {
  using namespace landlock;
  return (letters.has_any({Permission::read, Permission::list}) ? kReadFile : 0) |
         (letters.has(Permission::write) ? kWriteFile : 0) | (letters.has(Permission::create) ? kMakeReg : 0);
}

// Such a promise gives less than the rule and the promises that would do otherwise.
Promises promise_that_brings(const FileQuestion& access, bool is_first_process) {
  const Permissions wanted = letters_for(access);
  for (const BuiltinGrant& grant : builtin_grants()) {
    if (wanted.empty() || !with_implied(grant.permissions).has(wanted)) continue;
    const std::string_view made =
        access.may_create && access.changes_entry && access.made.empty() ? access.path : access.made;
    const bool is_meant = grant.promise == Promise::tmppath ? !made.empty() && parent_of(made) == grant.path
                                                            : grant.promise.has_any({Promise::tty, Promise::vminfo}) &&
                                                                  is_within(access.path, grant.path);
    if (is_meant && (is_first_process || !is_within(access.path, "/proc/self"))) return grant.promise;
  }
  return {};
}

}  // namespace

Diagnosis::Diagnosis(const Policy& policy, const Host& host, const Plan& plan, Coverage coverage, Breadth breadth)
    : policy_(policy),
      host_(host),
      plan_(plan),
      files_(plan, *host.machine, std::move(coverage)),
      cures_(policy, host_, plan, files_, breadth) {}

// What the filter leaves to Landlock depends on the promises too, so the layers are made afresh.
Layers Diagnosis::layers_with(Promises added, bool loading) const {
  Confinement confinement = plan_.process().confinement;
  if (confinement.promises) *confinement.promises |= added;
  return layers_for(confinement, plan_.process().landlock_abi, loading);
}

Remedy Diagnosis::promising(Promises missing) const {
  if (missing.has(Promise::exec)) missing |= Promise::rpath;
  missing -= plan_.process().confinement.promises.value_or(kAllPromises);
  if (missing.empty()) return {};
  Remedy remedy{.promises = missing, .cause = text_of("the promises lack {}", join(promise_names(missing), " "))};
  if (missing.has(Promise::route) && (policy_.capabilities >> CAP_NET_ADMIN & 1) != 0) {
    remedy.promises -= Promise::route;
    remedy.advice = "give up the capability net_admin, with which route has no effect";
  }
  if (const Promises overruled = missing & policy_.denied_by_flags; !overruled.empty()) {
    remedy.promises -= overruled;
    remedy.advice = text_of("take {} out of --deny", join(promise_names(overruled), " "));
  }
  if (remedy.promises.has(Promise::debug)) remedy.warning = "lets its processes read and change each other";
  return remedy;
}

std::optional<Remedy> Diagnosis::of_missing_repository() const {
  Resolver resolver(*host_.machine);
  for (const PathEntry& project : policy_.projects) {
    const std::string path = resolver.resolve(project.path).path;
    const auto root = resolver.resolve(path + "/.git").is_missing() ? work_tree_above(path, resolver) : std::nullopt;
    if (root && !files_.is_hidden(*root + "/.git") && !files_.allows(*root + "/.git", Permission::read))
      return Remedy{.paths = {{*root, Permission::read}}};
  }
  return std::nullopt;
}

Remedy Diagnosis::beyond_promises(const Syscall& call,
                                  const std::function<bool(const seccomp::Selection&)>& passes) const {
  seccomp::Selection selection = layers_with({}, false).selection;
  const bool is_named = selection.denied.has(call.id);
  const bool is_isolated = selection.facts.has(seccomp::Fact::no_network) && call.is("socket");
  selection.denied.remove(call.id);
  selection.facts |= seccomp::Fact::unlimited;
  const bool is_guarded = !passes(selection);
  selection.allowed.add(call.id);
  if (!passes(selection)) {
    const bool is_accept = call.is("accept") || call.is("accept4");
    const std::string cause =
        is_isolated ? "there is no network"
        : is_accept ? "under serving an accept has to go through libc, in a process that has kept LD_PRELOAD"
                    : "it would get around the policy's other rules";
    return {.cause = cause, .advice = cause, .is_by_view = is_isolated};
  }
  Remedy remedy{.cause = is_named     ? "the policy denies it by name"
                         : is_guarded ? "the base guard denies it"
                                      : "no promise allows it"};
  if (policy_.calls_denied_by_flags.has(call.id)) {
    remedy.advice = text_of("leave out --deny-syscall {}", call.name());
    return remedy;
  }
  remedy.calls.add(call.id);
  if (is_guarded) remedy.warning = "lifts the base guard, on which the sandbox relies";
  const bool has_many_uses = std::ranges::any_of(seccomp::rules_for(call.id), [](const seccomp::Rule& rule) {
    return rule.tier == seccomp::Tier::promise && !rule.unconditional();
  });
  if (!is_guarded && has_many_uses) remedy.warning = text_of("allows every use of {}", call.name());
  return remedy;
}

std::optional<Remedy> Diagnosis::of_promises(const Attempt& attempt, Permissions on_files) {
  std::string key = text_of("{} {} {}", on_files.bits(), attempt.meant.bits(), attempt.loading);
  for (const Syscall& call : attempt.calls) key += signature_of(call, attempt.self);
  const auto [known, is_new] = by_signature_.try_emplace(key);
  if (!is_new) return known->second;

  std::vector<Syscall> calls = attempt.calls;
  const auto suffice = [&](Promises added) {
    const Layers layers = layers_with(added, attempt.loading);
    return (rights_for(on_files) & layers.withheld) == 0 && std::ranges::all_of(calls, [&](const Syscall& call) {
             return outcome_of(layers.selection, call, attempt.self) == seccomp::kAllow;
           });
  };
  if (suffice({})) return std::nullopt;
  Remedy remedy;
  const seccomp::Selection everything = layers_with(kAllPromises, attempt.loading).selection;
  std::erase_if(calls, [&](const Syscall& call) {
    const auto passes = [&](const seccomp::Selection& selection) {
      return outcome_of(selection, call, attempt.self) == seccomp::kAllow;
    };
    if (passes(everything) || passes(layers_with({}, attempt.loading).selection)) return false;
    remedy |= beyond_promises(call, passes);
    return true;
  });
  const auto missing = suffice({}) ? Promises() : suffice(attempt.meant) ? attempt.meant : fewest_promises(suffice);
  return known->second = remedy |= promising(missing.value_or(Promises()));
}

// The one promise that would bring all its files, if the policy lacks that.
Promises Diagnosis::promise_for_files(const Attempt& attempt) const {
  Promises common = attempt.files.empty() || plan_.process().landlock_abi <= 0 ? Promises() : kAllPromises;
  for (const FileQuestion& access : attempt.files)
    common = common & promise_that_brings(access, attempt.is_first_process);
  return common - plan_.process().confinement.promises.value_or(kAllPromises);
}

std::optional<Remedy> Diagnosis::of(const Attempt& attempt) {
  std::optional<Remedy> remedy;
  const auto add = [&](const std::optional<Remedy>& more) {
    if (more) (remedy ? *remedy : remedy.emplace()) |= *more;
  };
  const Confinement& confinement = plan_.process().confinement;
  Permissions on_files;
  for (const FileQuestion& access : attempt.files) {
    const std::optional<Obstacle> obstacle = files_.obstacle_to(access, attempt.loading);
    if (obstacle) {
      Remedy cure = cures_.of(*obstacle, access.made);
      if (cure.as_flags().empty()) return cure;  // so nothing else is of any use
      if (obstacle->kind == Obstacle::Kind::ungranted && !cure.paths.empty() && files_.replaces_read_only(access))
        cure.paths[access.path] = files_.coverage().own(access.path) | Permission::write;
      add(cure);
    }
    if (access.connects) continue;
    const bool is_concealed = obstacle && obstacle->kind == Obstacle::Kind::concealed;
    const Permissions bounded =
        is_concealed ? (access.needs.empty() && !access.changes_entry ? Permissions() : obstacle->wanted)
                     : letters_for(access) - files_.coverage().by_promises(subject_of(access), attempt.loading);
    if (!on_files.has(bounded) && (obstacle || access.is_possible())) on_files |= bounded;
  }
  if (attempt.port) {
    add(obstacle_to_port(*attempt.port, policy_, plan_));
    if (attempt.port->is_tcp && !attempt.port->is_look_up() && plan_.process().layers.handled.net != 0 &&
        !confinement.permits(Promise::inet))
      add(promising(Promise::inet));
  }
  add(of_promises(attempt, on_files));
  if (const Promises bringing = remedy && !remedy->is_by_view ? promise_for_files(attempt) : Promises();
      !bringing.empty() && attempt.files[0].is_possible())
    return promising(bringing);
  // Without path rules, a promise opens every file.
  for (const FileQuestion& access : remedy && !confinement.path_rules ? attempt.files : std::vector<FileQuestion>()) {
    if (remedy->warning.empty() && remedy->advice.empty() && !access.needs.empty() && S_ISREG(access.mode))
      remedy->warning = cures_.exposure().of(access.path, access.needs);
  }
  return remedy;
}

std::optional<Remedy> Diagnosis::of_call(kernel::SyscallId call) const {
  const auto passes = [&](const seccomp::Selection& selection) { return can_succeed(selection, call); };
  const auto missing = fewest_promises([&](Promises added) { return passes(layers_with(added, false).selection); });
  if (missing && missing->empty()) return std::nullopt;
  return missing ? promising(*missing) : beyond_promises({call}, passes);
}

}  // namespace sbx::query
