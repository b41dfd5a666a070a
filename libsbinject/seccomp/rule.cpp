// Assembles the rule table from its chapters in rules/, and indexes it by system call.
#include "seccomp/rule.hpp"

#include "seccomp/rules/files.hpp"
#include "seccomp/rules/guards.hpp"
#include "seccomp/rules/processes.hpp"
#include "seccomp/rules/sockets.hpp"
#include "seccomp/rules/stdio.hpp"

namespace sbx::seccomp {
namespace {

constexpr rules::Builder kWritten = [] {
  rules::Builder table;
  table.begin(Tier::fixed);
  add_terminal_guard(table);
  add_backstops(table);
  table.begin(Tier::guard);
  add_base_guard(table);
  table.begin(Tier::promise);
  add_memory(table);
  add_descriptors(table);
  add_own_process(table);
  add_opens(table);
  add_reading(table);
  add_changing(table);
  add_locks(table);
  add_terminal(table);
  add_making_sockets(table);
  add_using_sockets(table);
  add_children(table);
  add_signals(table);
  add_limits(table);
  add_identity(table);
  add_ipc(table);
  add_debugging(table);
  return table;
}();

struct Table {
  std::array<uint16_t, kernel::kSyscallCount + 1> starts{};
  std::array<Rule, kWritten.rows.size> rules{};
  std::array<Condition, kWritten.conditions.size> conditions{};
  std::array<ArgTest, kWritten.tests.size> tests{};
  std::array<Facts, kernel::kSyscallCount> sole_allowers{};
  kernel::SyscallSet loader_calls;
};

constexpr Table kTable = [] {
  Table table;
  std::copy_n(kWritten.conditions.items.begin(), table.conditions.size(), table.conditions.begin());
  std::copy_n(kWritten.tests.items.begin(), table.tests.size(), table.tests.begin());

  // A counting sort, which keeps the rows of one call in the order written.
  const std::span rows(kWritten.rows.items.data(), kWritten.rows.size);
  for (const auto& row : rows) ++table.starts[row.call + 1U];
  for (size_t i = 1; i < table.starts.size(); ++i) table.starts[i] += table.starts[i - 1];
  auto next = table.starts;
  for (const auto& row : rows) {
    table.rules[next[row.call]++] = row.rule;
    if (table.conditions[row.rule.condition].any.has(Fact::loading)) table.loader_calls.add(row.call);
  }
  for (size_t call = 0; call < kernel::kSyscallCount; ++call) {
    Facts allowers = Fact::unlimited;
    bool is_plain = true;
    for (size_t row = table.starts[call]; row < table.starts[call + 1]; ++row) {
      const Rule& rule = table.rules[row];
      const Condition& condition = table.conditions[rule.condition];
      is_plain = is_plain && rule.tier == Tier::promise && rule.outcome == kAllow && rule.unconditional() &&
                 !condition.any.empty() && condition == Condition{condition.any, {}, {}};
      allowers |= condition.any;
    }
    if (is_plain) table.sole_allowers[call] = allowers;
  }
  return table;
}();

}  // namespace

std::span<const Rule> rules_for(kernel::SyscallId call) {
  return {kTable.rules.data() + kTable.starts[call], kTable.rules.data() + kTable.starts[call + 1U]};
}

Facts sole_allowers_of(kernel::SyscallId call) { return kTable.sole_allowers[call]; }

const Condition& condition_of(const Rule& rule) { return kTable.conditions[rule.condition]; }

const ArgTest& arg_test(uint8_t index) { return kTable.tests[index]; }

const kernel::SyscallSet& loader_calls() { return kTable.loader_calls; }

}  // namespace sbx::seccomp
