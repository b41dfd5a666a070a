// Holds what `learn` is about to add against the policy that it is added to.
#pragma once

#include "observe/usage.hpp"
#include "query/file_rules.hpp"

namespace sbx::observe {

class Vetting {
 public:
  Vetting(const Policy& policy, const Plan& plan, std::vector<std::string>& warnings);

  const query::Coverage& coverage() const { return known_.coverage(); }

  // A log's own warnings are not enough: it may be forged, and a path may lead elsewhere by now.
  void leave_out_risks(Usage& usage, const std::string& policy_file);

  // A read-only rule that comes to lie beneath a writable one would take the writing away.
  void widen_what_was_changed(const Usage& usage, bool can_keep_read_only, PathUses& rules);

  // `added` has the rules as they have turned out, which may be wider than what was used.
  void warn_of_what_stays_denied(const Usage& usage, const PathUses& added);
  void warn_of_exposure(const PathUses& added);

 private:
  const Policy& policy_;
  const Plan& plan_;
  const query::FileRules known_;
  std::vector<std::string>& warnings_;
};

}  // namespace sbx::observe
