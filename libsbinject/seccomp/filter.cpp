#include "seccomp/filter.hpp"

#include <cstddef>

#include "kernel/call.hpp"

namespace sbx::seccomp {
namespace {

using Label = Assembler::Label;
using Call = std::optional<kernel::SyscallId>;

constexpr auto kTakeCookie = kernel::SyscallSet::of("execve write");

constexpr uint32_t low_word(uint8_t argument) { return offsetof(seccomp_data, args) + 8U * argument; }
constexpr uint32_t high_word(uint8_t argument) { return low_word(argument) + 4; }

class Compiler {
 public:
  Compiler(const FilterSpec& spec, Assembler& out)
      : spec_(spec), loose_(with_loader_allowance(spec.selection)), out_(out) {}

  void compile() {
    const Label allow = give(kAllow);
    const Label violation = give(kViolation);
    const Facts facts = spec_.selection.facts;
    if (spec_.only_loader_calls) {
      find_runs([&](Call call) { return call && loader_calls().has(*call) ? judge(call) : allow; });
    } else {
      // Usually most calls need no Decision, which would take a launch some tens of microseconds.
      const bool is_usual =
          spec_.watched == nullptr && spec_.selection.allowed.empty() && spec_.selection.denied.empty();
      find_runs([&](Call call) {
        const Facts allowers = call && is_usual && !kTakeCookie.has(*call) ? sole_allowers_of(*call) : Facts();
        if (allowers.empty()) return judge(call);
        return facts.has_any(allowers) ? allow : violation;
      });
    }
    // The last run is open-ended, so it also takes the x32 numbers.
    size_t count = 0;
    for (size_t first = 0; first < run_count_; first = stretches_[count++].end) stretches_[count] = stretch_from(first);
    const Label native = out_.load(offsetof(seccomp_data, nr), search({stretches_.data(), count}));
    const Label foreign = give(kViolation);
    out_.load(offsetof(seccomp_data, arch), out_.branch(BPF_JEQ, kernel::audit_arch(spec_.arch), native, foreign));
  }

 private:
  // Consecutive numbers with one verdict.
  struct Run {
    uint16_t first;
    Label verdict;
  };

  // Consecutive runs with one verdict, but for a few single numbers. Testing for one of those takes one instruction
  // where a search would take two, and installing a filter costs about a microsecond an instruction.
  struct Stretch {
    uint16_t first;
    uint16_t end;
    Label usual;
  };

  // A place to jump to. One that begins by loading an argument can be entered past that load.
  struct Entry {
    Label label;
    int loads = -1;
  };

  struct Emitted {
    const Rule* rule;
    uint8_t otherwise;
    bool diverts_errors;
    Label label;
  };

  void find_runs(auto verdict_for) {
    const kernel::Arch arch = spec_.arch;
    Label last = 0;  // no instruction's
    for (uint16_t number = 0; number <= kernel::kSyscallNumberLimit; ++number) {
      const Label verdict = verdict_for(kernel::syscall_with_number(arch, number));
      if (verdict != last) runs_[run_count_++] = {number, last = verdict};
    }
  }

  bool is_single(size_t run) const { return run + 1 < run_count_ && runs_[run].first + 1 == runs_[run + 1].first; }

  Stretch stretch_from(size_t first) const {
    constexpr size_t kMostExceptions = 5;
    size_t end = first;
    while (is_single(end) && end - first < kMostExceptions) ++end;
    const Label usual = runs_[end].verdict;
    for (size_t exceptions = end - first; end < run_count_; ++end) {
      if (runs_[end].verdict != usual && (!is_single(end) || ++exceptions > kMostExceptions)) break;
    }
    return {static_cast<uint16_t>(first), static_cast<uint16_t>(end), usual};
  }

  // The way to a plain verdict loads only the number, which lets the kernel cache it and skip the filter.
  Label search(std::span<const Stretch> stretches) {
    if (stretches.size() == 1) return test_exceptions(stretches[0]);
    const size_t middle = stretches.size() / 2;
    const Label above = search(stretches.subspan(middle));
    const Label below = search(stretches.first(middle));
    return out_.branch(BPF_JGE, runs_[stretches[middle].first].first, above, below);
  }

  Label test_exceptions(const Stretch& stretch) {
    Label next = stretch.usual;
    for (size_t run = stretch.end; run-- > stretch.first;) {
      if (runs_[run].verdict != stretch.usual) next = out_.branch(BPF_JEQ, runs_[run].first, runs_[run].verdict, next);
    }
    return next;
  }

  Label judge(Call call) {
    if (!call) return out_.give(SECCOMP_RET_ERRNO | ENOSYS);
    const Decision decision(spec_.selection, *call);
    if (spec_.only_loader_calls && decision == Decision(loose_, *call)) return give(kAllow);

    constexpr auto kTakeCookieWhenObserved = kernel::SyscallSet::of("sendmsg");
    const bool observed = spec_.watched != nullptr;
    diverts_errors_ = observed && (spec_.diverts_errors || loader_calls().has(*call));
    const Label verdict =
        observed && spec_.watched->has(*call) ? out_.give(SECCOMP_RET_USER_NOTIF) : emit_once(decision);
    const bool takes_cookie =
        spec_.cookie != 0 && (kTakeCookie.has(*call) || (observed && kTakeCookieWhenObserved.has(*call)));
    return takes_cookie && verdict != give(kAllow) ? admit_cookie(verdict) : verdict;
  }

  Label give(uint8_t outcome) {
    if (outcome == kAllow) return out_.give(SECCOMP_RET_ALLOW);
    if (outcome == kViolation ? spec_.watched != nullptr : diverts_errors_) return out_.give(SECCOMP_RET_USER_NOTIF);
    return out_.give(outcome == kViolation ? spec_.on_violation : SECCOMP_RET_ERRNO | outcome);
  }

  Label admit_cookie(Label otherwise) { return equals_wide(kCookieArgument, spec_.cookie, give(kAllow), otherwise); }

  Label equals_wide(uint8_t argument, uint64_t value, Label yes, Label no) {
    const Label high =
        out_.load(high_word(argument), out_.branch(BPF_JEQ, static_cast<uint32_t>(value >> 32), yes, no));
    return out_.load(low_word(argument), out_.branch(BPF_JEQ, static_cast<uint32_t>(value), high, no));
  }

  // Several calls have just the same test.
  Label emit_once(const Decision& decision) {
    if (decision.tested().empty()) return give(decision.otherwise());
    if (decision.tested().size() != 1) return emit(decision);
    const Rule& rule = *decision.tested()[0];
    for (const Emitted& known : std::span(emitted_.data(), emitted_count_)) {
      if (known.rule->tests == rule.tests && known.rule->outcome == rule.outcome &&
          known.otherwise == decision.otherwise() && known.diverts_errors == diverts_errors_)
        return known.label;
    }
    const Label label = emit(decision);
    if (emitted_count_ < emitted_.size())
      emitted_[emitted_count_++] = {&rule, decision.otherwise(), diverts_errors_, label};
    return label;
  }

  Label emit(const Decision& decision) {
    Entry next{give(decision.otherwise())};
    const auto rows = decision.tested();
    for (size_t row = rows.size(); row-- > 0;) {
      Entry rest{give(rows[row]->outcome)};
      for (size_t test = kMaxTests; test-- > 0;) rest = emit(arg_test(rows[row]->tests[test]), rest, next);
      next = rest;
    }
    return enter(next, -1);
  }

  // Loads are emitted late, by whoever jumps in without the argument in the accumulator.
  Label enter(Entry entry, int loaded) {
    if (entry.loads < 0 || entry.loads == loaded) return entry.label;
    return out_.load(low_word(static_cast<uint8_t>(entry.loads)), entry.label);
  }

  Entry emit(const ArgTest& test, Entry if_passed, Entry& if_failed) {
    using Kind = ArgTest::Kind;
    if (test.kind == Kind::always) return if_passed;
    const bool masks = test.kind == Kind::masked_equals && test.a != ~0U && test.b != 0;
    const int loaded = masks || test.kind == Kind::is_null ? -1 : test.argument;
    const Label no = enter(if_failed, loaded);
    if (no != if_failed.label) if_failed = {no};  // the row's other tests share the load
    const Label yes = enter(if_passed, loaded);
    if (test.kind == Kind::is_null) return {equals_wide(test.argument, 0, yes, no)};
    return {compare(test, yes, no), test.argument};
  }

  Label compare(const ArgTest& test, Label yes, Label no) {
    using Kind = ArgTest::Kind;
    switch (test.kind) {
      case Kind::masked_equals:
        if (test.a == ~0U) return out_.branch(BPF_JEQ, test.b, yes, no);
        if (test.b == 0) return out_.branch(BPF_JSET, test.a, no, yes);
        return out_.mask(test.a, out_.branch(BPF_JEQ, test.b, yes, no));
      case Kind::has_any_bit: return out_.branch(BPF_JSET, test.a, yes, no);
      case Kind::between: {
        const Label not_above = out_.branch(BPF_JGT, test.b, no, yes);
        return test.a == 0 ? not_above : out_.branch(BPF_JGE, test.a, not_above, no);
      }
      case Kind::is_own_pid: return out_.branch(BPF_JEQ, spec_.self.pid, yes, no);
      case Kind::keeps_uid: return out_.branch(BPF_JEQ, spec_.self.uid, yes, out_.branch(BPF_JEQ, ~0U, yes, no));
      case Kind::keeps_gid: return out_.branch(BPF_JEQ, spec_.self.gid, yes, out_.branch(BPF_JEQ, ~0U, yes, no));
      case Kind::always:
      case Kind::is_null: break;
    }
    __builtin_trap();
  }

  const FilterSpec& spec_;
  const Selection loose_;
  Assembler& out_;
  bool diverts_errors_ = false;  // of the call in hand
  std::array<Run, kernel::kSyscallNumberLimit + 1> runs_;
  size_t run_count_ = 0;
  std::array<Stretch, kernel::kSyscallNumberLimit + 1> stretches_;
  std::array<Emitted, 32> emitted_;
  size_t emitted_count_ = 0;
};

}  // namespace

std::span<const sock_filter> compile(const FilterSpec& spec, Assembler& assembler) {
  assembler.clear();
  Compiler(spec, assembler).compile();
  return assembler.program();
}

Identity own_identity() {
  return {static_cast<uint32_t>(kernel::call(SYS_getpid)), static_cast<uint32_t>(kernel::call(SYS_getuid)),
          static_cast<uint32_t>(kernel::call(SYS_getgid))};
}

Status install(const FilterSpec& spec) {
  Assembler assembler;
  return install(compile(spec, assembler), spec.all_threads);
}

Status install(std::span<const sock_filter> code, bool all_threads, int* listener) {
  if (code.empty()) return {"compile the seccomp filter", nullptr, E2BIG};
  const sock_fprog program{static_cast<unsigned short>(code.size()), const_cast<sock_filter*>(code.data())};
  if (listener != nullptr) {
    // Once the observer has a call, no signal should make it fail with EINTR. That flag came with Linux 5.19.
    constexpr unsigned kWaitKillable = 1 << 5;
    long fd =
        kernel::call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER | kWaitKillable, &program);
    if (fd == -EINVAL)
      fd = kernel::call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
    if (fd == -EBUSY) return {"observe the program: an enclosing sandbox has an observer already"};
    return check(*listener = static_cast<int>(fd), "install the observed filter");
  }
  const long result =
      kernel::call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, all_threads ? SECCOMP_FILTER_FLAG_TSYNC : 0, &program);
  if (result > 0) return {"install the seccomp filter: another thread has a filter of its own"};
  return check(result, "install the seccomp filter");
}

}  // namespace sbx::seccomp
