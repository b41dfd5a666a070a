#include "query/verdict.hpp"

#include <algorithm>

namespace sbx::query {
namespace {

using namespace seccomp;
using enum Promise;

// Where several would do, the first is the one that is meant for it.
constexpr Promise kByPreference[] = {stdio,          rpath,  fattr, wpath,        cpath, dpath,     Promise::chown,
                                     Promise::flock, thread, proc,  tty,          exec,  prot_exec, id,
                                     sendfd,         recvfd, inet,  unix_sockets, ipc,   route,     debug};

bool passes(const ArgTest& test, const Syscall& call, const Identity& self) {
  using Test = ArgTest::Kind;
  const auto word = static_cast<uint32_t>(call.arguments[test.argument]);
  switch (test.kind) {
    case Test::always: return true;
    case Test::masked_equals: return (word & test.a) == test.b;
    case Test::has_any_bit: return (word & test.a) != 0;
    case Test::between: return word >= test.a && word <= test.b;
    case Test::is_null: return call.arguments[test.argument] == 0;
    case Test::is_own_pid: return word == self.pid;
    case Test::keeps_uid: return word == self.uid || word == ~0U;
    case Test::keeps_gid: return word == self.gid || word == ~0U;
  }
  return false;
}

bool matches(const Rule& rule, const Syscall& call, const Identity& self) {
  return std::all_of(rule.tests.begin(), rule.tests.end(),
                     [&](uint8_t test) { return passes(arg_test(test), call, self); });
}

std::optional<Promises> first_that_suffices(const std::function<bool(Promises)>& suffice, Promises given, size_t first,
                                            int more) {
  if (more == 0) return suffice(given) ? std::optional(given) : std::nullopt;
  for (size_t next = first; next < std::size(kByPreference); ++next) {
    if (const auto found = first_that_suffices(suffice, given | kByPreference[next], next + 1, more - 1)) return found;
  }
  return std::nullopt;
}

}  // namespace

uint8_t outcome_of(const Selection& selection, const Syscall& call, const Identity& self) {
  const Decision decision(selection, call.id);
  for (const Rule* rule : decision.tested()) {
    if (matches(*rule, call, self)) return rule->outcome;
  }
  return decision.otherwise();
}

bool is_plain_call(kernel::SyscallId call) {
  return std::ranges::all_of(rules_for(call),
                             [](const Rule& rule) { return rule.tier == Tier::promise && rule.unconditional(); });
}

bool can_succeed(const Selection& selection, kernel::SyscallId call) {
  const Decision decision(selection, call);
  return decision.otherwise() == kAllow ||
         std::ranges::any_of(decision.tested(), [](const Rule* rule) { return rule->outcome == kAllow; });
}

std::string signature_of(const Syscall& call, const Identity& self) {
  std::string signature(call.name());
  for (const Rule& rule : rules_for(call.id)) signature += matches(rule, call, self) ? '+' : '-';
  return signature;
}

std::optional<Promises> fewest_promises(const std::function<bool(Promises)>& suffice) {
  constexpr int kMostNeeded = 4;
  for (int count = 0; count <= kMostNeeded; ++count) {
    if (const auto found = first_that_suffices(suffice, {}, 0, count)) return found;
  }
  return std::nullopt;
}

std::optional<Promises> promises_that_allow(const Selection& selection, const Syscall& call, const Identity& self,
                                            Promises among) {
  return fewest_promises([&](Promises added) {
    return among.has(added) &&
           outcome_of({selection.facts | Facts(added), selection.allowed, selection.denied}, call, self) == kAllow;
  });
}

}  // namespace sbx::query
