#include "seccomp/filter.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <random>

#include "confine/stage_two.hpp"
#include "policy/words.hpp"
#include "support/bpf.hpp"
#include "support/unit.hpp"
#include "util/strings.hpp"

namespace sbx::seccomp {
namespace {

using kernel::Arch;
using Arguments = std::array<uint64_t, 6>;

constexpr Identity kSelf{4001, 1000, 100};
constexpr uint32_t kAllowed = SECCOMP_RET_ALLOW;
constexpr uint32_t kKilled = kKillProcess;
constexpr uint32_t soft(uint32_t error) { return SECCOMP_RET_ERRNO | error; }

class Filter {
 public:
  explicit Filter(const FilterSpec& spec) : arch_(spec.arch) {
    Assembler assembler;
    const auto code = compile(spec, assembler);
    code_.assign(code.begin(), code.end());
  }

  testing::FilterRun run(uint32_t number, const Arguments& arguments = {}) const {
    seccomp_data data{static_cast<int>(number), kernel::audit_arch(arch_), 0, {}};
    std::copy(arguments.begin(), arguments.end(), data.args);
    return testing::interpret(code_, data);
  }

  uint32_t operator()(std::string_view name, const Arguments& arguments = {}) const {
    uint32_t number = 0;
    while (kernel::syscall_with_number(arch_, number) != parse_syscall(name)) {
      if (++number == kernel::kSyscallNumberLimit) fail("{} is absent on this architecture", name);
    }
    return run(number, arguments).action;
  }

  const std::vector<sock_filter>& code() const { return code_; }

 private:
  Arch arch_;
  std::vector<sock_filter> code_;
};

bool passes(const ArgTest& test, const Arguments& arguments) {
  using Kind = ArgTest::Kind;
  const auto word = static_cast<uint32_t>(arguments[test.argument]);
  switch (test.kind) {
    case Kind::always: return true;
    case Kind::masked_equals: return (word & test.a) == test.b;
    case Kind::has_any_bit: return (word & test.a) != 0;
    case Kind::between: return test.a <= word && word <= test.b;
    case Kind::is_null: return arguments[test.argument] == 0;
    case Kind::is_own_pid: return word == kSelf.pid;
    case Kind::keeps_uid: return word == kSelf.uid || word == ~0U;
    case Kind::keeps_gid: return word == kSelf.gid || word == ~0U;
  }
  return false;
}

// The table read row by row, without the compiler or its simplifications.
uint32_t verdict_of_table(Facts facts, kernel::SyscallId call, const Arguments& arguments) {
  const bool unlimited = facts.has(Fact::unlimited);
  for (const Rule& rule : rules_for(call)) {
    if (!condition_of(rule).holds(facts) || (unlimited && rule.tier == Tier::promise)) continue;
    if (!std::all_of(rule.tests.begin(), rule.tests.end(), [&](uint8_t i) { return passes(arg_test(i), arguments); })) {
      continue;
    }
    return rule.outcome == kAllow ? kAllowed : rule.outcome == kViolation ? kKilled : soft(rule.outcome);
  }
  return unlimited ? kAllowed : kKilled;
}

// For each row of the call, arguments on and beside its boundaries, some with noise in the high half.
std::vector<Arguments> samples_for(kernel::SyscallId call, std::mt19937_64& random) {
  std::vector<Arguments> samples{{}, {~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL}};
  for (const Rule& rule : rules_for(call)) {
    for (int round = 0; round < (rule.unconditional() ? 0 : 6); ++round) {
      Arguments& arguments = samples.emplace_back();
      for (const uint8_t index : rule.tests) {
        const ArgTest& test = arg_test(index);
        if (test.kind == ArgTest::Kind::always) continue;
        const uint32_t values[] = {test.b, test.a, test.a - 1, test.b + 1, kSelf.pid, kSelf.uid, kSelf.gid};
        arguments[test.argument] |= values[round < 2 ? static_cast<size_t>(round) : random() % std::size(values)];
        if (random() % 4 == 0) arguments[test.argument] |= random() << 32;
      }
    }
  }
  return samples;
}

class FilterOn : public ::testing::TestWithParam<Arch> {
 protected:
  static FilterSpec spec(Facts facts) { return {{facts}, kKillProcess, GetParam(), kSelf}; }
  static Filter promising(std::string_view words) { return Filter(spec(parse_promises(words))); }

  template <typename Check>
  void for_each_sample(Check check) {
    for (uint32_t number = 0; number < kernel::kSyscallNumberLimit + 40 && !HasFailure(); ++number) {
      const auto call = kernel::syscall_with_number(GetParam(), number);
      for (const Arguments& arguments : call ? samples_for(*call, random_) : std::vector<Arguments>(1)) {
        check(number, call, arguments);
      }
    }
  }

  void expect_same_as_table(Facts facts) {
    const Filter filter(spec(facts));
    for_each_sample([&](uint32_t number, auto call, const Arguments& arguments) {
      EXPECT_EQ(filter.run(number, arguments).action, call ? verdict_of_table(facts, *call, arguments) : soft(ENOSYS))
          << "call " << number << ", facts " << facts.bits();
    });
  }

  Facts random_facts() { return Facts::from_bits(random_()) - Fact::unlimited; }

  std::mt19937_64 random_{20261};
};

INSTANTIATE_TEST_SUITE_P(Both, FilterOn, ::testing::Values(Arch::x86_64, Arch::aarch64),
                         [](const auto& run) { return run.param == Arch::x86_64 ? "x86_64" : "aarch64"; });

TEST_P(FilterOn, EveryNumberUnderEveryPromiseGetsTheTablesVerdict) {
  for (const Facts facts : {Facts(), Facts(Fact::unlimited), Facts(kAllPromises)}) expect_same_as_table(facts);
  for_each_promise(kAllPromises, [&](Promise promise) {
    expect_same_as_table(promise);
    expect_same_as_table(Promises(promise) | Promise::stdio);
    expect_same_as_table(kAllPromises - promise);
  });
}

TEST_P(FilterOn, RandomPoliciesGetTheTablesVerdict) {
  for (int round = 0; round < 40; ++round) expect_same_as_table(random_facts());
}

TEST_P(FilterOn, BothStagesTogetherAllowJustWhatTheExactFilterDoes) {
  for (int round = 0; round < 30; ++round) {
    FilterSpec exact = spec(random_facts() - Fact::loading);
    if (round % 3 == 0) exact.selection.denied.add(parse_syscall(round % 2 == 0 ? "openat" : "mmap"));
    FilterSpec loose = exact;
    loose.selection = with_loader_allowance(exact.selection);
    FilterSpec delta = exact;
    delta.only_loader_calls = true;
    const Filter whole(exact), first(loose), second(delta);  // NOLINT(readability-isolate-declaration)
    EXPECT_LE(second.code().size(), stage_two::kLongestFilter);
    for_each_sample([&](uint32_t number, auto /*call*/, const Arguments& arguments) {
      const auto allows = [&](const Filter& filter) { return filter.run(number, arguments).action == kAllowed; };
      EXPECT_EQ(allows(first) && allows(second), allows(whole)) << "call " << number;
    });
  }
}

TEST_P(FilterOn, EachPromiseBringsItsOwnCalls) {
  const struct {
    std::string_view promise;
    std::string_view call;
    Arguments arguments;
  } cases[] = {
      {"rpath", "openat", {0, 1, O_RDONLY}},
      {"wpath", "openat", {0, 1, O_WRONLY}},
      {"cpath", "mkdirat"},
      {"dpath", "mknodat", {0, 1, S_IFIFO}},
      {"chown", "fchown"},
      {"fattr", "fsetxattr"},
      {"flock", "fcntl", {0, F_SETLK}},
      {"tty", "ioctl", {0, TIOCSPGRP}},
      {"inet", "socket", {AF_INET6, SOCK_STREAM | SOCK_CLOEXEC}},
      {"unix", "socket", {AF_UNIX, SOCK_STREAM}},
      {"sendfd", "sendmsg"},
      {"recvfd", "recvmmsg"},
      {"proc", "clone", {SIGCHLD}},
      {"thread", "clone", {CLONE_THREAD | CLONE_VM}},
      {"exec", "execveat"},
      {"prot_exec", "mprotect", {0, 0, PROT_EXEC}},
      {"id", "setgroups"},
      {"ipc", "shmget"},
      {"debug", "ptrace"},
  };
  for (const auto& [promise, call, arguments] : cases) {
    EXPECT_EQ(promising(promise)(call, arguments), kAllowed) << promise;
    EXPECT_NE(Filter(spec(kAllPromises - parse_promises(promise)))(call, arguments), kAllowed) << promise;
  }
}

TEST_P(FilterOn, HarmlessProbesGetAnErrnoUnderTheKillPenalty) {
  const Filter filter = promising("stdio rpath");
  EXPECT_EQ(filter("clone3"), soft(ENOSYS));
  EXPECT_EQ(filter("io_uring_setup"), soft(ENOSYS));
  EXPECT_EQ(filter("socket", {AF_UNIX, SOCK_STREAM}), soft(EPERM));
  EXPECT_EQ(filter("socket", {AF_NETLINK, SOCK_RAW}), soft(EAFNOSUPPORT));
  EXPECT_EQ(filter("ioctl", {1, TIOCGWINSZ}), soft(ENOTTY));
  EXPECT_EQ(filter("openat", {0, 1, O_RDWR}), soft(EACCES));
  EXPECT_EQ(filter("mmap", {0, 1, PROT_EXEC}), soft(EACCES));
  EXPECT_EQ(filter("socket", {AF_INET, SOCK_STREAM}), kKilled);
}

TEST_P(FilterOn, TheBaseGuardHoldsUnderAnyPromises) {
  for (const Facts facts : {Facts(Fact::unlimited), Facts(kAllPromises)}) {
    const Filter filter(spec(facts));
    for (const auto call :
         split("mount umount2 pivot_root mount_setattr open_tree_attr fsopen setns bpf keyctl add_key "
               "userfaultfd init_module finit_module io_uring_enter open_by_handle_at",
               " ")) {
      EXPECT_NE(filter(call), kAllowed) << call;
    }
    EXPECT_EQ(filter("clone", {CLONE_NEWUSER | SIGCHLD}), kKilled);
    EXPECT_EQ(filter("unshare", {CLONE_NEWNS}), kKilled);
    EXPECT_EQ(filter("unshare", {CLONE_FILES}), kAllowed);
  }
}

TEST_P(FilterOn, NamedCallsLiftTheBaseGuardButNotTheTerminalGuard) {
  FilterSpec named = spec(Promise::stdio);
  named.selection.allowed = kernel::SyscallSet::of("bpf ioctl");
  named.selection.denied = kernel::SyscallSet::of("getrandom");
  const Filter filter(named);
  EXPECT_EQ(filter("bpf"), kAllowed);
  EXPECT_EQ(filter("getrandom"), kKilled);
  EXPECT_EQ(filter("ioctl", {0, TIOCSPGRP}), kAllowed);
  for (const uint64_t request : {uint64_t{TIOCSTI}, uint64_t{TIOCLINUX}, TIOCSTI | uint64_t{1} << 32}) {
    EXPECT_EQ(filter("ioctl", {0, request}), kKilled);
  }
}

TEST_P(FilterOn, OtherAbisAreRefused) {
  constexpr uint32_t kI386 = 0x40000003;
  constexpr uint32_t kX32Bit = 0x40000000;
  const Filter filter(spec(Fact::unlimited));
  EXPECT_EQ(testing::interpret(filter.code(), {1, kI386, 0, {}}).action, kKilled);
  EXPECT_EQ(filter.run(kX32Bit | 1).action, soft(ENOSYS));
}

TEST_P(FilterOn, OnlyTheWholeCookieAdmitsExec) {
  FilterSpec with_cookie = spec(Promise::stdio);
  with_cookie.cookie = 0x1122334455667788;
  const Filter filter(with_cookie);
  EXPECT_EQ(filter("execve", {0, 0, 0, 0, 0, with_cookie.cookie}), kAllowed);
  for (const uint64_t guess : {0ULL, 0x55667788ULL, 0x1122334400000000ULL}) {
    EXPECT_EQ(filter("execve", {0, 0, 0, 0, 0, guess}), kKilled);
  }
}

TEST_P(FilterOn, PlainVerdictsAreFoundQuicklyAndCanBeCached) {
  const Filter filter = promising("stdio rpath inet");
  size_t plain = 0;
  for (uint32_t number = 0; number < kernel::kSyscallNumberLimit; ++number) {
    const auto call = kernel::syscall_with_number(GetParam(), number);
    if (!call || !std::ranges::all_of(rules_for(*call), &Rule::unconditional)) continue;
    EXPECT_FALSE(filter.run(number).read_arguments) << number;
    EXPECT_LE(filter.run(number).steps, 16U) << number;
    ++plain;
  }
  EXPECT_GT(plain, 250U);
}

TEST_P(FilterOn, TheActionOnViolationIsAParameter) {
  FilterSpec diverted = spec(Promise::stdio);
  diverted.on_violation = SECCOMP_RET_USER_NOTIF;
  EXPECT_EQ(Filter(diverted)("listen"), SECCOMP_RET_USER_NOTIF);
}

}  // namespace
}  // namespace sbx::seccomp
