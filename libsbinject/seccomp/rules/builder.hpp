// The notation in which the rule table is written. All of it runs in the compiler.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string_view>

#include "seccomp/rule.hpp"

namespace sbx::seccomp::rules {

using enum Promise;
using enum Fact;

// when(a, b).and_also(c).unless(d): (a or b) and c and not d.
struct When : Condition {
  constexpr When and_also(Facts more) const { return {{any, all | more, none}}; }
  template <typename... Members>
  constexpr When unless(Members... members) const {
    return {{any, all, (none | ... | Facts(members))}};
  }
};

template <typename... Members>
constexpr When when(Members... members) {
  return {{(Facts() | ... | Facts(members)), {}, {}}};
}

inline constexpr When kAlways{};

struct Arg {
  uint8_t index;

  constexpr ArgTest masked(uint32_t mask, uint32_t value) const {
    return {ArgTest::Kind::masked_equals, index, mask, value};
  }
  constexpr ArgTest is(uint32_t value) const { return masked(~0U, value); }
  constexpr ArgTest lacks(uint32_t bits) const { return masked(bits, 0); }
  constexpr ArgTest has_any(uint32_t bits) const { return {ArgTest::Kind::has_any_bit, index, bits, 0}; }
  constexpr ArgTest between(uint32_t low, uint32_t high) const { return {ArgTest::Kind::between, index, low, high}; }
  constexpr ArgTest is_null() const { return {ArgTest::Kind::is_null, index, 0, 0}; }
  constexpr ArgTest is_own_pid() const { return {ArgTest::Kind::is_own_pid, index, 0, 0}; }
  constexpr ArgTest keeps_uid() const { return {ArgTest::Kind::keeps_uid, index, 0, 0}; }
  constexpr ArgTest keeps_gid() const { return {ArgTest::Kind::keeps_gid, index, 0, 0}; }
};

constexpr Arg arg(uint8_t index) { return {index}; }

// Overflowing one is a compile error.
template <typename T, size_t kCapacity>
struct Pool {
  std::array<T, kCapacity> items{};
  size_t size = 0;

  constexpr void add(const T& item) { items[size++] = item; }
  constexpr uint8_t intern(const T& item) {
    static_assert(kCapacity <= 256);
    const auto found = static_cast<size_t>(std::find(items.begin(), items.begin() + size, item) - items.begin());
    if (found == size) add(item);
    return static_cast<uint8_t>(found);
  }
};

class Builder {
 public:
  struct Row {
    kernel::SyscallId call = 0;
    Rule rule;
  };
  using Tests = std::initializer_list<ArgTest>;

  Pool<Row, 1024> rows;
  Pool<Condition, 256> conditions;
  Pool<ArgTest, 256> tests;

  constexpr Builder() { tests.add({}); }

  constexpr void begin(Tier tier) { tier_ = tier; }

  // `calls` holds names separated by spaces.
  constexpr void allow(When condition, std::string_view calls, Tests all_of = {}) {
    add(condition, calls, all_of, kAllow);
  }
  constexpr void fail(When condition, std::string_view calls, int error, Tests all_of = {}) {
    add(condition, calls, all_of, static_cast<uint8_t>(error));
  }
  constexpr void forbid(When condition, std::string_view calls, Tests all_of = {}) {
    add(condition, calls, all_of, kViolation);
  }
  constexpr void allow_values(When condition, std::string_view calls, Arg selector,
                              std::initializer_list<uint32_t> values) {
    for (const uint32_t value : values) allow(condition, calls, {selector.is(value)});
  }

 private:
  constexpr void add(When condition, std::string_view calls, Tests all_of, uint8_t outcome) {
    Rule rule{tier_, outcome, conditions.intern(condition), {}};
    size_t count = 0;
    for (const ArgTest& test : all_of) rule.tests[count++] = tests.intern(test);
    while (!calls.empty()) rows.add({kernel::syscall_id(take_field(calls, " ")), rule});
  }

  Tier tier_ = Tier::fixed;
};

// The two calls that open by path differ only in where their flags are.
struct OpenCall {
  std::string_view name;
  Arg flags;
};
inline constexpr OpenCall kOpenCalls[] = {{"open", arg(1)}, {"openat", arg(2)}};

}  // namespace sbx::seccomp::rules
