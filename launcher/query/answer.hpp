// Answers the questions of `why` and `expect` from the rules.
#pragma once

#include "host/host.hpp"
#include "query/remedy.hpp"

namespace sbx::query {

struct Answer {
  bool is_allowed = false;
  std::string rule;  // that decides, as a phrase
  Remedy remedy;
  std::optional<Question> trial;  // what a real sandbox can be asked in its place
  bool is_trial_partial = false;  // passing that does not prove it allowed
  bool is_up_to_program = false;  // only a file's mode denies it, and the program may change that
};

// A file that is missing is taken to be there. Mistakes in the policy throw.
Answer answer(const Question& question, const Policy& policy, Host host);

// The same for a process that has begun to serve.
Answer narrowed_for_serving(const Answer& at_start, const Question& question, const Policy& policy, const Host& host);

}  // namespace sbx::query
