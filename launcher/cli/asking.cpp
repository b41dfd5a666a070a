#include "cli/asking.hpp"

#include "api/services.hpp"
#include "cli/output.hpp"
#include "host/local.hpp"
#include "run/trial.hpp"

namespace sbx::cli {

Asking::Asking(const Policy& policy)
    : policy_(policy),
      forecast_(run::forecast(policy, Way::command, api::services_for(policy))),
      can_try_(!forecast_.refusal()) {
  if (can_try_) return;
  print_warning(text_of("the rules alone answer, as no sandbox can be tried here: {}", forecast_.refusal()->what()));
  forecast_.host = {.machine = &this_machine(),
                    .kernel = forecast_.host.kernel,
                    .landlock_abi = landlock::kNewestAbi,
                    .uid = forecast_.host.uid,
                    .gid = forecast_.host.gid,
                    .capabilities = forecast_.host.capabilities};
}

query::Answer Asking::ask(const Question& question) const {
  query::Answer answer = query::answer(question, policy_, forecast_.host);
  if (!can_try_ || !answer.trial) return answer;
  const auto error = run::try_question(*answer.trial, policy_, forecast_.plan, api::services_for(policy_));
  if (!error || (*error == 0) == answer.is_allowed) return answer;
  if (*error != 0)
    return {false, text_of("a real sandbox is refused it ({}), though no rule stands in the way", error_text(*error))};
  if (!answer.is_trial_partial) return {true, "a real sandbox can do it"};
  return answer;
}

std::string cure_in(const query::Answer& answer) {
  const std::string sentence = answer.remedy.as_sentence();
  if (sentence == answer.rule) return {};
  return answer.remedy.warning.empty() ? sentence : text_of("{} (warning: this {})", sentence, answer.remedy.warning);
}

}  // namespace sbx::cli
