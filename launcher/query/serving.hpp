// A process that serves is under two policies, and both have to allow what it does.
#pragma once

#include "query/diagnosis.hpp"

namespace sbx::query {

// One cure from that of the whole policy and that of while_serving() of it. Nothing if neither denies.
std::optional<Remedy> cure_while_serving(const Policy& policy, std::optional<Remedy> of_whole,
                                         const std::optional<Remedy>& of_serving);

// For the serving part alone.
class ServingDiagnosis {
 public:
  // `cover` may add to what the plan's rules cover.
  ServingDiagnosis(const Policy& policy, const Host& host, const std::function<Coverage(const Plan&)>& cover);

  std::optional<Remedy> of(const Attempt& attempt) { return diagnosis_.of(attempt); }

 private:
  const Policy narrowed_;
  const Plan plan_;
  Diagnosis diagnosis_;
};

}  // namespace sbx::query
