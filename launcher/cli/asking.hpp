// For `why` and `check`: the rules answer a question, and a real sandbox has the last word where it can be asked.
#pragma once

#include "query/answer.hpp"
#include "run/forecast.hpp"

namespace sbx::cli {

class Asking {
 public:
  // Warns if this host cannot run the policy, so that the rules alone have to answer.
  explicit Asking(const Policy& policy);

  query::Answer ask(const Question& question) const;
  query::Answer ask_while_serving(const Question& question) const {
    return query::narrowed_for_serving(ask(question), question, policy_, forecast_.host);
  }

 private:
  const Policy& policy_;
  run::Forecast forecast_;
  bool can_try_;
};

// With its warning. Empty if there is none, or it would only repeat the rule.
std::string cure_in(const query::Answer& answer);

}  // namespace sbx::cli
