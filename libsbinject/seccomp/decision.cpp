#include "seccomp/decision.hpp"

#include <algorithm>
#include <cerrno>

namespace sbx::seccomp {

Decision::Decision(const Selection& selection, kernel::SyscallId call) {
  const bool denied = selection.denied.has(call);
  const bool named = !denied && selection.allowed.has(call);
  const bool open = !denied && (named || selection.facts.has(Fact::unlimited));
  otherwise_ = open ? kAllow : kViolation;

  for (const Rule& rule : rules_for(call)) {
    if ((named && rule.tier != Tier::fixed) || (open && rule.tier == Tier::promise)) break;
    const Condition& condition = condition_of(rule);
    if (!condition.holds(selection.facts)) continue;
    // A call denied by name stays with the loader until stage 2.
    const bool for_loader = selection.facts.has(Fact::loading) && condition.any.has(Fact::loading);
    // Programs fall back on ENOSYS, and give up on anything else.
    const bool absent = rule.tier == Tier::guard && rule.outcome == ENOSYS;
    if (denied && !for_loader && !absent && (rule.tier != Tier::fixed || !loader_calls().has(call))) continue;
    if (rule.unconditional()) {
      otherwise_ = rule.outcome;
      break;
    }
    if (count_ == kMaxRows) __builtin_trap();
    tested_[count_++] = &rule;
  }
  // Tests that cannot change the verdict would only keep the call out of the kernel's cache.
  while (count_ > 0 && tested_[count_ - 1]->outcome == otherwise_) --count_;
}

bool Decision::operator==(const Decision& other) const {
  return otherwise_ == other.otherwise_ && count_ == other.count_ &&
         std::equal(tested_.begin(), tested_.begin() + count_, other.tested_.begin());
}

Selection with_loader_allowance(Selection exact) {
  exact.facts |= Fact::loading;
  return exact;
}

bool loader_allowance_matters(const Selection& exact) {
  const Selection loose = with_loader_allowance(exact);
  bool matters = false;
  loader_calls().for_each(
      [&](kernel::SyscallId call) { matters = matters || Decision(exact, call) != Decision(loose, call); });
  return matters;
}

}  // namespace sbx::seccomp
