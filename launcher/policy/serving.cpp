#include "policy/serving.hpp"

#include <algorithm>

#include "policy/keys.hpp"
#include "policy/words.hpp"
#include "seccomp/decision.hpp"
#include "util/strings.hpp"

namespace sbx {
namespace {

using json::Value;

const Key& key_named(std::string_view name) { return *std::ranges::find(policy_keys(), name, &Key::name); }

kernel::SyscallSet calls_in(Reader& reader, const Value& list) {
  kernel::SyscallSet calls;
  for (const Value& item : Reader::items(list)) {
    for (const std::string_view name : split_words(reader.string(item))) calls.add(parse_syscall(name));
  }
  return calls;
}

void read_calls(Reader& reader, const Value& value, Serving& serving) {
  constexpr std::string_view kMembers[] = {"allow", "deny"};
  reader.members(value, kMembers);
  if (const Value* const list = value.find("allow")) {
    if (!serving.allowed_calls) serving.allowed_calls.emplace();
    calls_in(reader, *list).for_each([&](kernel::SyscallId call) {
      serving.allowed_calls->add(call);
      serving.denied_calls.remove(call);
    });
  }
  if (const Value* const list = value.find("deny")) {
    calls_in(reader, *list).for_each([&](kernel::SyscallId call) {
      serving.denied_calls.add(call);
      if (serving.allowed_calls) serving.allowed_calls->remove(call);
    });
  }
}

Value promise_words(Promises promises) { return Value::string(join(promise_names(promises), " ")); }

}  // namespace

void read_serving(Reader& reader, const Value& value, Policy& policy) {
  constexpr std::string_view kMembers[] = {"promises", "deny_promises", "syscalls", "system", "paths"};
  reader.members(value, kMembers);
  Serving& serving = policy.serving ? *policy.serving : policy.serving.emplace();
  serving.origin = reader.origin();
  if (const Value* const list = value.find("promises")) {
    const Promises added = read_promises(reader, *list);
    serving.promises = serving.promises.value_or(Promises()) | added;
    serving.denied -= added;
  }
  if (const Value* const list = value.find("deny_promises")) serving.denied |= read_promises(reader, *list);
  if (const Value* const lists = value.find("syscalls")) read_calls(reader, *lists, serving);
  if (const Value* const system = value.find("system")) serving.system = reader.boolean(*system);
  if (const Value* const rules = value.find("paths")) {
    Policy holder{.paths = std::move(serving.paths)};
    key_named("paths").read(reader, *rules, holder);
    serving.paths = std::move(holder.paths);
  }
}

Value write_serving(const Policy& policy) {
  if (!policy.serving) return {};
  const Serving& serving = *policy.serving;
  Value calls = Value::object();
  if (serving.allowed_calls) calls.add("allow", Value::strings(syscall_names(*serving.allowed_calls)));
  if (!serving.denied_calls.empty()) calls.add("deny", Value::strings(syscall_names(serving.denied_calls)));
  return Value::object()
      .add("promises", serving.promises ? promise_words(*serving.promises - policy.denied_by_flags) : Value())
      .add("deny_promises", serving.denied.empty() ? Value() : promise_words(serving.denied))
      .add("syscalls", calls.children.empty() ? Value() : calls)
      .add("system", serving.system ? Value::boolean(*serving.system) : Value())
      .add("paths", key_named("paths").write({.paths = serving.paths}));
}

Policy while_serving(const Policy& policy) {
  const Serving& serving = policy.serving.value();
  Policy narrowed{.allowed_calls = serving.allowed_calls.value_or(policy.allowed_calls),
                  .penalty = policy.penalty,
                  .best_effort = policy.best_effort};
  if (serving.promises) {
    narrowed.add_promises(*serving.promises - policy.denied_by_flags);
  } else {
    narrowed.promises = policy.promises;
    narrowed.named_promises = policy.named_promises;
    narrowed.asks_for_route = policy.asks_for_route;
  }
  if (!serving.denied.empty()) narrowed.deny_promises(serving.denied);
  for (const kernel::SyscallSet& denied : {policy.denied_calls, serving.denied_calls})
    denied.for_each([&](kernel::SyscallId call) { narrowed.deny_call(call); });
  if (!serving.narrows_paths(policy.system)) return narrowed;

  narrowed.system = serving.system.value_or(policy.system);
  narrowed.notify_socket = policy.notify_socket;
  narrowed.paths = serving.paths ? serving.paths : policy.paths.value_or(std::vector<PathRule>());
  if (serving.paths) return narrowed;
  narrowed.writable = policy.writable;
  narrowed.writable.insert(narrowed.writable.end(), policy.projects.begin(), policy.projects.end());
  return narrowed;
}

void refuse_wider_calls(const Policy& policy) {
  const Serving& serving = policy.serving.value();
  const auto refuse = [&](std::string_view words) {
    fail("{}: serving can only narrow, and the rest of the policy does not allow {}", serving.origin.label, words);
  };
  const Promises wider = serving.promises.value_or(Promises()) - serving.denied - policy.denied_by_flags -
                         policy.promises.value_or(kAllPromises);
  if (!wider.empty()) refuse(join(promise_names(wider), " "));

  const seccomp::Selection whole{policy.promises ? seccomp::Facts(*policy.promises) : seccomp::Fact::unlimited,
                                 policy.allowed_calls, policy.denied_calls};
  serving.allowed_calls.value_or(kernel::SyscallSet()).for_each([&](kernel::SyscallId call) {
    seccomp::Selection named{whole.facts};
    named.allowed.add(call);
    if (!policy.calls_denied_by_flags.has(call) && seccomp::Decision(whole, call) != seccomp::Decision(named, call))
      refuse(text_of("every use of {}", kernel::syscall_name(call)));
  });
}

}  // namespace sbx
