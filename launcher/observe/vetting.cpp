#include "observe/vetting.hpp"

#include "host/local.hpp"
#include "policy/words.hpp"
#include "query/exposure.hpp"
#include "query/sight.hpp"
#include "query/verdict.hpp"
#include "util/format.hpp"
#include "util/strings.hpp"

namespace sbx::observe {

Vetting::Vetting(const Policy& policy, const Plan& plan, std::vector<std::string>& warnings)
    : policy_(policy),
      plan_(plan),
      known_(plan, this_machine(), query::Coverage(plan.process(), this_machine())),
      warnings_(warnings) {}

void Vetting::leave_out_risks(Usage& usage, const std::string& policy_file) {
  query::Exposure exposure(this_machine(), &known_);
  Resolver resolver(this_machine());
  const auto is_risky = [&](const std::string& path, Permissions letters) {
    const ResolvedPath now = resolver.resolve(path);
    const std::string risk = now.path != path && !now.per_process ? text_of("leads to {} by now", now.path)
                             : path == policy_file && letters.has_any(kModifying) ? "lets this policy be changed"
                                                                                  : exposure.of(path, letters);
    if (risk.empty()) return false;
    warnings_.push_back(text_of("left out {} on {}, as that {}", permission_letters(letters), path, risk));
    usage.withheld.insert(path);
    return true;
  };
  std::erase_if(usage.paths, [&](const auto& use) {
    return !known_.coverage().by_rules(use.first).has(use.second) && is_risky(use.first, use.second);
  });
  std::erase_if(usage.writable, [&](const std::string& path) { return is_risky(path, kReadWriteCreate); });
  std::exchange(usage.calls, {}).for_each([&](kernel::SyscallId call) {
    if (query::is_plain_call(call)) return usage.calls.add(call);
    warnings_.push_back(
        text_of("left out the call {}, which the sandbox restricts for a reason", kernel::syscall_name(call)));
  });
}

void Vetting::widen_what_was_changed(const Usage& usage, bool can_keep_read_only, PathUses& rules) {
  const query::Coverage& coverage = known_.coverage();
  std::set<std::string, PathOrder> changed = usage.created;
  for (const auto& [path, letters] : usage.paths) {
    if (letters.has_any(kModifying)) changed.insert(path);
  }
  PathUses writable = rules;
  std::erase_if(writable, [](const auto& rule) { return !rule.second.has_any(kModifying); });
  std::set<std::string> kept;
  for (const PathRule& rule : policy_.paths.value_or(std::vector<PathRule>())) {
    const std::string path = resolve_path(rule.path).path;
    const auto above = find_enclosing(writable, path);
    const Permissions own = coverage.own(path);
    if (above == writable.end() || above->first == path || own.empty() || only_lists(own) ||
        coverage.by_rules(path).has_any(kModifying))
      continue;
    const auto first = changed.lower_bound(path);
    const bool goes = !can_keep_read_only || (first != changed.end() && is_within(*first, path));
    goes ? void(rules[path] |= own | above->second) : void(kept.insert(path));
  }
  if (!kept.empty())
    warnings_.push_back(text_of("the rules keep {} read-only in a directory that is writable now", some_of(kept)));
}

void Vetting::warn_of_what_stays_denied(const Usage& usage, const PathUses& added) {
  std::set<std::string> denied;
  for (const auto& [path, letters] : usage.paths) {
    const bool is_kept_read_only = letters.has_any(kModifying) &&
                                   known_.coverage().by_rules(path).has_any(kModifying) &&
                                   query::is_read_only_inside(plan_.sandbox().layout, path);
    if ((known_.is_hidden(path) && !added.contains(path)) || is_kept_read_only) denied.insert(path);
  }
  if (!denied.empty()) warnings_.push_back(text_of("the policy still hides or protects {}", some_of(denied)));
}

void Vetting::warn_of_exposure(const PathUses& added) {
  query::Exposure exposure(this_machine(), &known_);
  for (const auto& [path, letters] : added) {
    const bool is_file = S_ISREG(resolve_path(path).mode);
    const std::string risk = is_file && !letters.has_any(kModifying) ? "" : exposure.of(path, letters);
    if (!risk.empty()) warnings_.push_back(text_of("the rule for {} {}", path, risk));
  }
}

}  // namespace sbx::observe
