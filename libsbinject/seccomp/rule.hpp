// The vocabulary of the rule table: when a row applies, which arguments it tests, and what it answers.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/enum_set.hpp"
#include "kernel/syscalls.hpp"
#include "seccomp/promise.hpp"

namespace sbx::seccomp {

// What is true of a launch besides its promises. Where Landlock keeps an operation to what was granted, the filter may
// let the call through.
enum class Fact : uint8_t {
  unlimited = kPromiseCount,  // the policy has no promises: only the guards apply
  loading,                    // stage 1 of a dynamic program: the loader allowance
  reads_by_landlock,
  writes_by_landlock,
  creating_opens_by_landlock,
  directory_changes_by_landlock,  // mkdir, unlink, rename, link
  tcp_by_landlock,
  ports_by_landlock,  // by the policy's own port rules
  no_listening,       // they grant no port for binding
  signals_by_landlock,
  truncation_unmediated,  // Landlock judges writes, but is too old to see truncation
  own_pids,               // a pid namespace
  own_network,            // a network namespace
  no_network,             // no network was asked for, and there is no namespace to provide that
  awaits_serving,         // an accept has to come through the injector
};

// Promises and facts in one set.
class Facts : public EnumSet<Fact> {
 public:
  constexpr Facts() = default;
  constexpr Facts(EnumSet<Fact> facts) : EnumSet(facts) {}
  constexpr Facts(Fact fact) : EnumSet(fact) {}
  constexpr Facts(Promises promises) : EnumSet(from_bits(promises.bits())) {}
  constexpr Facts(Promise promise) : Facts(Promises(promise)) {}
};

struct Condition {
  Facts any;  // empty: no requirement
  Facts all;
  Facts none;

  constexpr bool holds(Facts facts) const {
    return (any.empty() || facts.has_any(any)) && facts.has(all) && !facts.has_any(none);
  }
  friend constexpr bool operator==(const Condition&, const Condition&) = default;
};

// Every test but `is_null` reads the low 32 bits only: the kernel ignores the rest of an `int` argument, so a wider
// comparison could be dodged by setting high bits.
struct ArgTest {
  enum class Kind : uint8_t {
    always,
    masked_equals,  // (argument & a) == b
    has_any_bit,    // (argument & a) != 0
    between,        // a <= argument <= b
    is_null,        // all 64 bits
    is_own_pid,
    keeps_uid,  // the caller's own id, or -1
    keeps_gid,
  };

  Kind kind = Kind::always;
  uint8_t argument = 0;
  uint32_t a = 0;
  uint32_t b = 0;

  friend constexpr bool operator==(const ArgTest&, const ArgTest&) = default;
};

// Rows of one call are tried in this order, and the first that matches decides.
enum class Tier : uint8_t {
  fixed,    // upholds the terminal guard or another layer's rule: nothing lifts it
  guard,    // the base guard: `syscalls.allow` lifts it
  promise,  // consulted only when the policy has promises
};

// Anything between these two is an errno: a soft denial, given under both penalties.
inline constexpr uint8_t kAllow = 0;
inline constexpr uint8_t kViolation = 255;

inline constexpr size_t kMaxTests = 3;

// Conditions and tests are indices into shared pools, which keeps the table to two pages.
struct Rule {
  Tier tier = Tier::promise;
  uint8_t outcome = kAllow;
  uint8_t condition = 0;
  std::array<uint8_t, kMaxTests> tests{};  // all must pass; 0 is the test that always does

  constexpr bool unconditional() const { return tests[0] == 0; }
};

std::span<const Rule> rules_for(kernel::SyscallId call);
const Condition& condition_of(const Rule& rule);
const ArgTest& arg_test(uint8_t index);

// For most calls, the rows only say that any one of these allows it. Empty for the other calls.
Facts sole_allowers_of(kernel::SyscallId call);

// The calls whose verdict the loader allowance can change.
const kernel::SyscallSet& loader_calls();

}  // namespace sbx::seccomp
