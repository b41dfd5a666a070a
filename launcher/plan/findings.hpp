// What planning has to tell the user.
#pragma once

#include <string>
#include <vector>

#include "host/host.hpp"
#include "util/error.hpp"

namespace sbx {

// A rule that this host cannot enforce. The plan is made without it, and grants nothing in its place.
struct UnenforcedRule {
  std::string rule;  // completes "cannot ..."
  MissingFeature missing;
  std::string consequence;   // what the program will miss, where the rule's name does not say it
  bool is_excusable = true;  // by best effort

  std::string without_remedy() const { return text_of("cannot {}: {}", rule, missing.cause); }
  std::string with_remedy() const { return text_of("{}; {}", without_remedy(), missing.remedy); }
};

struct Findings {
  std::vector<UnenforcedRule> unenforced;
  std::vector<std::string> warnings;

  // Why a launch is refused, if it is.
  std::optional<Error> refusal(bool best_effort) const;

  // Throws the refusal. Otherwise, returns the warnings, and one more for each rule that is dropped.
  std::vector<std::string> settle(bool best_effort) const;
};

}  // namespace sbx
